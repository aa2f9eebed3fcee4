/* Profiles as Valgrind's scripts see them: a row of self costs for each pair of a file and a
 * function, known by their names alone, and the lines of each row. */
#pragma once

#include "base/order/buckets.h"
#include "compat/scripts/substitute.h"
#include "model/profile.h"

#include <time.h>

#define UNKNOWN_NAME "???"
#define UNSPECIFIED_FUNCTION "<unspecified>"

struct row_key {
    str_id file, function;
};

struct line_key {
    str_id file; /* the row's */
    uint32_t row, line;
};

struct origin_key {
    str_id file, original; /* after and before --mod-filename */
};

struct sheet_input {
    const char *path, *command;
    const char *description;  /* lines, each with its newline */
    struct timespec modified; /* 0 unless it is a regular file */
};

struct renaming {
    struct substitution file, function;
    const char *folder; /* with a final slash: files under it get relative names; may be NULL */
};

static inline void renaming_free(struct renaming *renaming) {
    substitution_free(&renaming->file);
    substitution_free(&renaming->function);
}

struct sheet {
    struct strings strings;
    VEC(struct sheet_input) inputs;
    /* Those of the first input. Derived events come last, and are shown only when asked for. */
    size_t event_count, recorded_count;
    const char *events[PROFILE_MAX_EVENTS];
    int64_t totals[PROFILE_MAX_EVENTS];
    int64_t magnitudes[PROFILE_MAX_EVENTS]; /* no sum of some costs is further from 0 */

    struct table rows;    /* row_key: a cost for each event */
    struct table lines;   /* line_key: the same. Keys may repeat, and then add up. */
    struct table origins; /* origin_key */
    struct buckets lines_by_file;
};

/* Rows `first` to `end` - 1 of a profile's `self`, which all go to one row of the sheet. */
struct self_stretch {
    uint32_t row, first, end;
};

/* One profile on its way into a sheet. */
struct sheet_source {
    struct sheet *sheet;
    struct profile profile;
    const struct renaming *renaming;
    bool needs_no_lines; /* no source will be annotated */
    bool keeps_levels;   /* f'2 and f'caller are rows of their own, as for Callgrind */
    bool is_subtracted;
    VEC(struct self_stretch) stretches;
    str_id *files, *functions; /* the sheet's names plus one, by str_id and by func_id */
};

void sheet_init(struct sheet *sheet);
void sheet_free(struct sheet *sheet);

/* Reads the profile at `path`, prints its warnings, and adds its costs to the rows. The caller sets
 * `sheet`, `renaming` and the flags beforehand, and closes the source on failure too. */
bool sheet_source_load(struct sheet_source *source, const char *path, struct error *err);
/* Adds its costs to the lines of the chosen `files`, by the sheet's str_id, or of all if NULL. */
void sheet_source_add_lines(struct sheet_source *source, const bool *files);
void sheet_source_close(struct sheet_source *source);
/* Finds or makes the row of a function's code in a file. Both ids are the profile's. */
uint32_t sheet_source_row(struct sheet_source *source, func_id func, str_id file);
str_id sheet_source_name(struct sheet_source *source, const struct func *func);

/* Adds all of the profiles, or with `is_diff` takes the first of two from the second. */
bool sheet_load_all(struct sheet *sheet, const string_list *paths, bool is_diff,
                    const struct renaming *renaming, struct error *err);

static inline const char *sheet_text(const struct sheet *sheet, str_id id) {
    return strings_text(&sheet->strings, id);
}

static inline const struct row_key *sheet_row(const struct sheet *sheet, size_t row) {
    return table_key(&sheet->rows, row);
}

/* The costs of one file by line: a table with a uint32_t key, in rising order. The sheet must have
 * all its lines and names by the first call. The caller frees the table. */
struct table sheet_file_lines(struct sheet *sheet, str_id file);

static inline uint32_t line_number_at(const struct table *lines, size_t index) {
    return *(const uint32_t *)table_key(lines, index);
}

/* Orders rows by the name of the file, then of the function. */
int sheet_compare_names(const struct sheet *sheet, uint32_t left, uint32_t right);
/* A qsort_r() comparison of two str_ids of a sheet, by their texts. */
int sheet_compare_texts(const void *left, const void *right, void *sheet);

/* Sorted rows lie all over memory. This fetches what the few after the first of `rows` will need.
 */
void sheet_prefetch_rows(const struct sheet *sheet, const uint32_t *rows, size_t count);
