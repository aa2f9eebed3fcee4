/* The sections of `arcprof diff`, and of `arcprof annotate --diff`. */
#pragma once

#include "render/text/printer.h"
#include "views/changes.h"

/* Finding a path takes time in proportion to the profile, so only the first rows get one. */
enum { MOST_PATHS = 100 };

struct change_report {
    struct printer
        *printer;      /* its views' totals are shown; the first is the one that is explained */
    struct page *page; /* the printer's */
    struct view *view; /* its first */
    const struct gate *gate;
    index_list rows;    /* the functions to list, in order */
    size_t named_rows;  /* how many of the first were asked for by name */
    bool charges_lines; /* a line's self cost takes in library code, as its function's share does */
    bool lists_all;     /* `rows` are not just those that explain most */
    bool showed_estimate, showed_alignment; /* so changes_remarks() has to explain them */
};

/* The totals, the gate's verdict and the warnings, for people. */
void changes_header(struct change_report *c);
/* The table of `rows`. */
void changes_table(struct change_report *c);
/* The same with remarks. */
void changes_functions(struct change_report *c);
/* The same under a heading of its own and without remarks, for a further event. */
void changes_of_other_event(struct change_report *c);
/* The source of each of `rows`, with the change on each line and `context` lines around it. In JSON
 * it is the member "lines". */
void changes_lines(struct change_report *c, size_t context);
/* The members of the page's open object, but for "lines". */
void changes_json(struct change_report *c);

/* "+1,234" or "~-12.3 ms", of the view's event. */
struct cell changes_amount(struct change_report *c, struct grid *grid, struct figure change);
/* Appends a name, printable and shortened to `width` unless the page wants it in full. */
void changes_append_name(const struct page *page, struct buffer *b, const char *name, size_t width);
/* What stands between an old figure and a new one. */
const char *changes_arrow(const struct page *page);
/* "main > solve > step": the calls whose cost changed most. It lasts as long as the grid. */
const char *changes_path(const struct change_report *c, struct grid *grid, uint32_t function);
/* Ends a row with these notes, which may be empty: below it in text, as columns in Markdown. */
void changes_end_row(struct grid *grid, const char *path, const char *details);
/* For people: what the rows leave out, what appeared and went, and what the marks mean. */
void changes_remarks(struct change_report *c);
/* Each limit that was passed, or that all held. */
void changes_gate(const struct change_report *c, struct page *page);
/* One check as a sentence. `function` is NULL for a total. */
void changes_check(struct page *page, const struct check *check, const char *function,
                   enum event_unit unit);
/* "call" or "iteration". */
const char *check_repetition(const struct check *check);
/* The cost that a check is on. */
struct number_text check_text(const struct check *check, enum event_unit unit, enum side side);
/* The members of a check in JSON. */
void changes_check_json(struct json *json, const struct check *check, const char *function);
/* For checks on the cost of a call: a table of what changed in one. It is of those that failed, or
 * if none did, of the first few. In JSON it is the member "per_call". */
void changes_per_call(struct change_report *c);
