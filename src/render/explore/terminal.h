/* The terminal, through ncurses. There is one, so its state is the process's. From terminal_open()
 * to terminal_close(), whatever ends the process first puts the terminal back as it was. */
#pragma once

#include "render/explore/styled.h"

/* A key is a character, or one of these. */
enum {
    PRESS_ESCAPE = 27,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_SHIFT_LEFT,
    PRESS_SHIFT_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_BACKSPACE,
    PRESS_HELP,
    PRESS_NOTHING, /* the size may have changed */
    PRESS_HANG_UP, /* there will be no more keys */
};

#define PRESS_CONTROL(letter) ((letter)&0x1f)

struct terminal {
    size_t width, height;
    bool colour, unicode;
};

bool terminal_check(struct error *err);
bool terminal_open(bool wants_colour, struct error *err);
void terminal_close(void);
/* As it is now. */
struct terminal terminal_describe(void);

void terminal_erase(void);
/* A character that the locale lacks is drawn as `?`. */
void terminal_draw(size_t y, struct styled_line *line);
/* Shows what was drawn. The cursor is put at a place, for screen readers, even if it is hidden. */
void terminal_show(size_t y, size_t x, bool shows_cursor);
/* The next showing repaints everything. */
void terminal_forget(void);
int terminal_read_key(void);
/* Appends a key's character in UTF-8, if it is one that can be typed into text. */
void terminal_append_key(struct buffer *b, int key);

/* Lends the terminal to a program. Returns its status as waitpid() does, or -1. */
int terminal_run(char *const *argv);
