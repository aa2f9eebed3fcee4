/* The state of the Callgrind reader, shared by its files: body.c reads names, costs and calls,
 * header.c the `key: value` lines and parts, and finish.c settles what only the end can tell. */
#pragma once

#include "formats/reader.h"

enum { MAX_POSITIONS = 3, RECENT_ROWS = 1024 };

enum producer {
    PRODUCER_OTHER,
    PRODUCER_CALLGRIND, /* or arcprof */
    PRODUCER_CACHEGRIND,
    PRODUCER_XDEBUG,
};

/* What the ids of "(7) name" stand for. */
struct name_table {
    VEC(uint32_t) small; /* by id: the string's index plus one, or 0 */
    struct table large;  /* the same for ids too large to index by */
};

/* Until the end of the file, a func_id is a row of `functions`. */
struct function_key {
    str_id name, file, object;
};
enum {
    FUNCTION_LAST_UNIT, /* one more than the unit of its last block; 0 if it is only called */
    FUNCTION_CALLED_LINE,
    FUNCTION_FIRST_LINE,
    FUNCTION_WIDTH
};

/* Finds rows that may repeat, without the cost of indexing the many that never do. */
struct repeat_finder {
    struct recent_row {
        uint32_t hash, row;
    } recent[RECENT_ROWS];
    struct hash_index index;
};

struct event_note {
    str_id name, formula, description;
};

enum pending { PENDING_NOTHING, PENDING_CALL, PENDING_JUMP };

struct callgrind_parser {
    struct input *in;
    struct profile *p;
    struct error *err;
    const char *unspecified_function;

    enum producer producer;
    bool has_signature; /* a line that Cachegrind never writes came before `events:` */
    bool has_short_lines, calls_are_uncounted, is_cut_short;
    VEC(struct event_note) event_notes;

    /* The part. */
    size_t position_count, column_count;
    bool drops_addresses, drops_lines;
    int address_position, line_position; /* -1 if absent */
    uint8_t column_events[PROFILE_MAX_EVENTS];
    struct unit next_unit;
    unit_id unit;
    uint32_t part_count, process_count;
    bool in_body, part_has_end, parts_have_totals;
    size_t part_first_row;
    struct table processes; /* by pid: the process number */

    /* The context of the next cost line. */
    struct name_table objects, files, names;
    struct table functions;
    VEC(uint32_t) last_function; /* by the index of a name: the row that last had it */
    struct function_key current;
    bool has_fl, function_is_open;
    func_id function;
    str_id line_file;
    uint64_t position[MAX_POSITIONS];
    size_t unindexed_rows_left;
    uint64_t highest_address; /* a cost at a higher one is known to be new */
    bool needs_first_line;

    /* The call or jump that the next cost line completes. */
    struct function_key target;
    bool has_target_name, has_target_file, has_target_object;
    str_id jump_file, jump_name;
    bool has_jump_file, has_jump_name;
    enum pending pending;
    func_id callee;
    struct place jump_target;
    bool jump_is_conditional;
    int64_t counts[JUMP_WIDTH];

    struct repeat_finder self_rows, arc_rows, jump_rows;
};

/* Sets an error that names the file and the line, and returns false. */
bool parser_fail(struct callgrind_parser *r, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a line that starts with these `length` bytes and a colon is a header line. */
bool parser_knows_header(const char *key, size_t length);
bool parser_read_header(struct callgrind_parser *r, const char *key, const char *value);
/* Called before each line of a part's body, and before the header of another run. */
bool parser_begin_body(struct callgrind_parser *r);
void parser_begin_run(struct callgrind_parser *r);
void parser_finish(struct callgrind_parser *r);

static inline const char *skip_blanks(const char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}
