/* What the scripts' two layouts share: the choice of events, rules, warning boxes, and the walk
 * through the annotated parts of a source file. Everything is printed on standard output. */
#pragma once

#include "compat/scripts/sheet.h"

struct event_list {
    size_t count;
    uint8_t events[PROFILE_MAX_EVENTS];
    const char *thresholds[PROFILE_MAX_EVENTS]; /* what followed a colon, or NULL */
};

/* Reads "A,B", or with `takes_thresholds` "A:90,B". NULL chooses every recorded event. */
bool event_list_parse(struct event_list *list, struct sheet *sheet, const char *option,
                      const char *text, bool takes_thresholds, struct error *err);
/* Whether `text` is a plain decimal number from 0 to `limit`, perhaps with a percent sign. */
bool threshold_is_valid(const char *text, double limit);

/* Prints a profile's or a source's text: byte for byte, but made harmless on a terminal. */
void layout_text(const char *text);
void layout_format(const char *format, ...) PRINTF_LIKE(1, 2);
void layout_rule(void);
/* A title between two rules. */
void layout_heading(const char *title);
/* "Events recorded:" and the two lines after it. */
void layout_event_settings(const struct sheet *sheet, const struct event_list *shown,
                           const struct event_list *sorted);
void layout_open_warning(void);
void layout_warning_rule(void);

/* Opens a regular file, or returns NULL. */
FILE *source_open(const char *path, struct timespec *modified);

struct excerpt {
    FILE *source;
    const struct table *lines; /* from sheet_file_lines() */
    uint64_t context;
    bool is_classic; /* that layout marks the start of a run even past the file's end */
    /* Prints one line. `costs` is NULL if it has none. `text` has its line ending, if any. */
    void (*print_line)(void *state, uint32_t line, const int64_t *costs, char *text);
    void *state;
};

/* Prints the lines that have costs, with those around them. Returns the index in `lines` of the
 * first that lies past the end of the source. */
size_t excerpt_print(const struct excerpt *excerpt);
