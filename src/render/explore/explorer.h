/* The explorer's state, and what its files offer each other. */
#pragma once

#include "render/explore/explore.h"
#include "render/explore/pane.h"
#include "render/explore/terminal.h"
#include "views/functions.h"
#include "views/tree.h"

#include <regex.h>

enum screen_id {
    SCREEN_FUNCTIONS,
    SCREEN_LINES,
    SCREEN_CALLS,
    SCREEN_TREE,
    SCREEN_BOTTOM_UP,
    SCREEN_FLAME,
    SCREEN_SOURCE,
    SCREEN_CODE,
    TAB_COUNT, /* the rest lie over another screen, and close again */
    SCREEN_EVENTS = TAB_COUNT,
    SCREEN_SCOPES,
    SCREEN_DATA,
    SCREEN_SHARING,
    SCREEN_FACTS,
    SCREEN_HELP,
    SCREEN_COUNT,
};

/* All that going back brings back. Its lists and texts are in the explorer's arena. */
struct bookmark {
    enum screen_id screen;
    struct query query;
    enum row_order order;
    const char *filter; /* only the rows that match it are listed; or NULL */

    /* What the screen is about, or opens on. */
    uint32_t function;
    enum side side;
    struct source_line at;
    uint32_t outer; /* the function of the screen before, into which this one may be inlined */

    uint64_t cursor, zoom; /* ids of rows, or 0 */
    size_t cursor_height;  /* rows above it on the screen */
    size_t shift;          /* columns of text that are scrolled out at the left */
};

/* Views are kept for a while, as their work is. */
struct kept_view {
    struct view *view;
    struct query query;
    struct tree trees[2]; /* top-down and bottom-up, on first need */
    size_t tree_rows[2];
};

/* What the user typed after / or &. All zero matches nothing. */
struct row_pattern {
    char *text;
    regex_t regex;
    bool has_regex, ignores_case;
};

struct explorer {
    const struct explore_options *options;
    struct subject *subject;
    struct terminal terminal;
    scope_list scopes;           /* on first need */
    VEC(struct kept_view) views; /* the latest last */
    size_t tree_rows;

    struct bookmark here;
    VEC(struct bookmark) history;
    struct view *view; /* of `here` */
    struct pane pane;
    struct table folds;
    struct row_pattern search;
    struct buffer message; /* for the last line, until the next key */
    const char *prompt;    /* while the message is being typed: what stands before it */
    bool shows_exact, is_done;
    struct arena arena;
};

struct screen_kind {
    const char *name;
    const char *hints; /* its most useful keys */
    void (*fill)(struct explorer *e, struct pane *p);
    void (*enter)(struct explorer *e, const struct pane_row *row); /* may be NULL */
    bool is_of_function;
    bool is_list; /* it is flat, and can be filtered */
};

extern const struct screen_kind *const screens[SCREEN_COUNT];
extern const struct screen_kind functions_screen, lines_screen, calls_screen, tree_screen,
    bottom_up_screen, flame_screen, source_screen, code_screen, events_screen, scopes_screen,
    data_screen, sharing_screen, facts_screen, help_screen;

static inline const struct function_info *explorer_function(const struct explorer *e,
                                                            uint32_t function) {
    return &e->subject->functions.items[function];
}

static inline bool explorer_is_overlaid(const struct explorer *e) {
    return e->here.screen >= TAB_COUNT;
}

/* explorer.c. Going anywhere frees the pane, and so any row of it. */

/* `here`, with the cursor's row. */
struct bookmark explorer_mark(const struct explorer *e);
/* The way to a screen for a row's function and line. `row` may be NULL. */
struct bookmark explorer_aim(const struct explorer *e, enum screen_id screen,
                             const struct pane_row *row);
/* Goes there so that going back returns here. */
void explorer_go(struct explorer *e, struct bookmark to);
/* The same, but in place of here. */
void explorer_replace(struct explorer *e, struct bookmark to);
bool explorer_go_back(struct explorer *e);
const struct tree *explorer_tree(struct explorer *e, bool is_bottom_up);
/* Whether that has been asked for, under this query. */
bool explorer_has_tree(const struct explorer *e, bool is_bottom_up);
void explorer_say(struct explorer *e, const char *format, ...) PRINTF_LIKE(2, 3);
/* A row with a function's name and place. */
struct pane_row explorer_function_row(const struct explorer *e, uint32_t function,
                                      const struct costs in[SIDES]);
/* Makes a row name a line, if that is known. */
void explorer_place_row(const struct explorer *e, struct pane_row *row, enum side side,
                        struct source_line at);

/* keys.c */
void keys_press(struct explorer *e, int key);

/* search.c */
void row_pattern_set(struct row_pattern *pattern, const char *text);
void row_pattern_free(struct row_pattern *pattern);
bool search_matches(struct explorer *e, const struct row_pattern *pattern,
                    const struct pane_row *row);
void search_ask(struct explorer *e);
/* `step` is 1 or -1. */
void search_again(struct explorer *e, int step);
void search_ask_filter(struct explorer *e);
/* Drops the rows that the bookmark's filter does not match. */
void search_filter_rows(struct explorer *e);

/* draw.c */
void draw_screen(struct explorer *e);
/* Says at once that a key is being worked on. */
void draw_busy(struct explorer *e);
size_t draw_body_height(struct explorer *e);
/* Writes the screen with all of its rows. */
void draw_to_file(struct explorer *e, FILE *out);
/* A row's text, which may be in `b`. */
const char *draw_row_text(struct explorer *e, const struct pane_row *row, struct buffer *b);

/* files.c */
void files_edit(struct explorer *e);
void files_print(struct explorer *e);

/* screens/lists.c */
void explorer_show_source(struct explorer *e, const struct pane_row *row);

/* screens/tree.c */
void tree_fill_frames(struct explorer *e, struct pane *p);
/* Fills the pane again if a key has unfolded a row whose children were put off. */
void tree_catch_up(struct explorer *e);

/* screens/flame.c */
size_t flame_depth(struct explorer *e);
/* Returns the column of the cursor's frame, if it is on this level. */
size_t flame_draw_level(struct explorer *e, size_t level, struct styled_line *line);
/* Sets the pane's `top`, and zooms so that the cursor is in sight. Returns the cursor's level. */
size_t flame_scroll(struct explorer *e, size_t height);
/* Up by the callers, or down by the costliest callees. */
void flame_move(struct explorer *e, int levels);
/* Returns whether the key has a meaning of its own here. */
bool flame_press(struct explorer *e, int key);
