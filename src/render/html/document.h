/* What the parts of the page's writer share. Private to src/render/html. */
#pragma once

#include "render/html/chunk.h"
#include "render/html/columns.h"
#include "render/html/html.h"
#include "views/tree.h"

/* The page numbers functions after the kinds of tree rows, which so have names too. 0 is none. */
enum { FIRST_FUNCTION = ROW_OUTSIDE + 1 };

/* Source text and machine code of less than this percentage are left out, so that a small profile
 * makes a small page. */
#define LEAST_PERCENT 0.001

/* A line of NEW whose text the page should have. */
struct wanted_line {
    uint32_t file, line; /* `file` is the index of a str_id */
};

/* A function whose machine code the page has. */
struct embedded_code {
    uint32_t function;
    uint32_t first, count; /* in `addresses` */
};

struct document {
    FILE *out;
    const struct html_options *options;
    struct subject *subject;
    struct html_contents contents;
    scope_list scopes;
    bool *is_named; /* by function: some row has it, so the page needs its name */
    struct strings paths;
    uint32_t *path_of_file[SIDES]; /* by str_id; 0 until it is first asked for */
    struct table wanted_lines;     /* the most wanted first; 1 for a line of the user's */
    index_list embedded_paths;
    VEC(struct embedded_code) code;
    VEC(uint64_t) addresses; /* of the page's instructions, by their numbers */
    struct arena arena;
};

/* The page's number for a function, which may be NO_FUNCTION. */
uint32_t document_function(struct document *doc, uint32_t function);
/* The page's number for a side's file. */
uint32_t document_path(struct document *doc, enum side side, str_id file);
/* Puts the cells "file" and "line". */
void document_put_line(struct document *doc, struct columns *table, enum side side,
                       struct source_line at);
void document_want_line(struct document *doc, uint32_t function, struct source_line at);

/* How much a row deserves a place in the page: the size of its largest cost. */
int64_t costs_rank(const struct costs *in);

/* A slice is all the rows of one view: one event in one scope, with or without "my code". */
struct slice {
    struct document *doc;
    struct view *v;
    struct json *json;
    double share;    /* of a whole budget of rows */
    index_list kept; /* the functions in its table */
};

/* The part of `whole` rows that the slice may have. */
size_t slice_budget(const struct slice *slice, size_t whole);
void slice_write(struct document *doc, struct view *v, size_t scope, double share);
/* Writes the source listings of the kept functions, and of the inlined calls that they make. */
void listings_write(struct slice *slice);

/* Writes nothing for a profile without data or sharing. One event's view serves for all. */
void data_write(struct document *doc, struct view *v, size_t scope);

/* Chooses and writes the instructions, which all views share. */
void code_write(struct document *doc, struct view *v, size_t budget);
/* Writes what those instructions cost in one view. */
void code_write_costs(struct document *doc, struct view *v, size_t scope);

/* Writes a line of a side's source, or null if it is not at hand. */
void texts_write_line(struct document *doc, struct json *json, enum side side,
                      struct source_line at);
/* Writes the source around the wanted lines. It comes after all that wants some. */
void texts_write(struct document *doc);

/* Whether there is a plot of intensity against speed; and the rows of one scope's. */
bool document_has_mix(const struct document *doc);
void mix_write(struct document *doc, struct view *v, size_t scope);

/* Writes the options' growth. */
void growth_write(struct document *doc);

/* Writes what is not a figure: facts, warnings, names. It comes last. */
void head_write(struct document *doc, struct view *v);
