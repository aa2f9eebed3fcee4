/* The lines of a Callgrind file. Costs are summed as they come, so memory follows the functions
 * and lines that the file names, not its size. */
#include "formats/callgrind/scan.h"

#include "base/text.h"

#include <stdarg.h>

enum { SMALL_IDS = 1 << 20, UNINDEXED_ROWS_A_BLOCK = 4096 };

bool parser_fail(struct callgrind_parser *r, const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    error_set_cause(r->err, "%s, line %llu: %s", r->in->name,
                    (unsigned long long)r->in->line_number, what);
    return error_set_remedy(r->err, "mend or delete that line, or record the profile again");
}

#define VEC_COVER(vec, index)                                                                      \
    while ((vec)->count <= (index))                                                                \
    VEC_PUSH(vec, 0)

static bool read_name(struct callgrind_parser *r, struct name_table *table, const char *text,
                      str_id *name) {
    text = skip_blanks(text);
    size_t digits = 0;
    while (*text == '(' && is_digit(text[1 + digits]))
        digits++;
    if (!digits || text[1 + digits] != ')') {
        *name = profile_string(r->p, text);
        return true;
    }
    uint64_t id;
    if (!scan_number(text + 1, &id) || id > UINT32_MAX)
        return parser_fail(r, "the id of a name is past the limit of %u", UINT32_MAX);
    int64_t *large = NULL;
    if (id < SMALL_IDS) {
        VEC_COVER(&table->small, id);
    } else {
        uint32_t row = table_intern(&table->large, &id);
        large = table_values(&table->large, row);
    }
    uint32_t known = large ? (uint32_t)*large : table->small.items[id];
    const char *definition = skip_blanks(text + digits + 2);
    if (known && !*definition) {
        *name = (str_id){known - 1};
        return true;
    }
    /* An id that is never defined stands for itself, so that two of them stay apart. */
    *name = profile_string(r->p, *definition ? definition : table == &r->names ? text : "???");
    if (large)
        *large = name->index + 1;
    else
        table->small.items[id] = name->index + 1;
    return true;
}

static func_id find_function(struct callgrind_parser *r, struct function_key key) {
    if (r->producer == PRODUCER_CACHEGRIND)
        key.file = (str_id){0}; /* it names a function again under each file inlined into it */
    VEC_COVER(&r->last_function, key.name.index);
    uint32_t *row = &r->last_function.items[key.name.index];
    if (memcmp(table_key(&r->functions, *row), &key, sizeof key) != 0)
        *row = table_intern(&r->functions, &key);
    return (func_id){*row};
}

static inline struct place place_at(const struct callgrind_parser *r, const uint64_t *position) {
    uint64_t line = r->line_position < 0 || r->drops_lines ? 0 : position[r->line_position];
    return (struct place){.address = r->address_position < 0 ? 0 : position[r->address_position],
                          .func = r->function,
                          .file = r->line_file,
                          .line = line > UINT32_MAX ? 0 : (uint32_t)line};
}

/* A function is settled by the first line that needs it, as some producers put fl= after fn=. */
static bool open_function(struct callgrind_parser *r) {
    if (!parser_begin_body(r))
        return false;
    r->function = find_function(r, r->current);
    r->function_is_open = true;
    int64_t *values = table_values(&r->functions, r->function.index);
    bool is_first_block = values[FUNCTION_LAST_UNIT] != r->unit.index + 1;
    r->unindexed_rows_left = is_first_block ? UNINDEXED_ROWS_A_BLOCK : 0;
    r->highest_address = is_first_block ? 0 : UINT64_MAX;
    r->needs_first_line = !values[FUNCTION_FIRST_LINE];
    values[FUNCTION_LAST_UNIT] = r->unit.index + 1;
    return true;
}

/* Callgrind gives a function one block, whose rows are new; Xdebug gives it one for each call. So
 * only the rows of later or very long blocks are indexed, and a key may have a few rows. Every key
 * starts with a place; `rest` stands for its other fields. */
static ALWAYS_INLINE int64_t *find_row(struct callgrind_parser *r, struct table *table,
                                       struct repeat_finder *finder, const void *key,
                                       size_t key_size, uint64_t rest) {
    const struct place *place = key;
    uint64_t hash = hash_mix(place->address + ((uint64_t)place->line << 32), place->func.index);
    hash = hash_mix(hash_mix(hash, (uint64_t)place->file.index << 32 | r->unit.index), rest);
    struct recent_row *recent = &finder->recent[hash % RECENT_ROWS];
    if (recent->hash == (uint32_t)(hash >> 32) && recent->row < table->count &&
        memcmp(table->keys + recent->row * key_size, key, key_size) == 0)
        return table_values(table, recent->row);
    recent->hash = (uint32_t)(hash >> 32);
    if (r->unindexed_rows_left) {
        r->unindexed_rows_left--;
        recent->row = (uint32_t)table->count;
        return table_append_sized(table, key, key_size);
    }
    struct hash_probe probe = hash_probe(&finder->index, hash);
    while (hash_next(&finder->index, &probe, &recent->row))
        if (memcmp(table->keys + recent->row * key_size, key, key_size) == 0)
            return table_values(table, recent->row);
    recent->row = table_append(table, key);
    hash_insert(&finder->index, hash, recent->row);
    return table_values(table, recent->row);
}

static inline void add_to(struct callgrind_parser *r, int64_t *sum, int64_t value) {
    if (__builtin_add_overflow(*sum, value, sum))
        r->p->overflowed = true;
}

static ALWAYS_INLINE int64_t *self_row(struct callgrind_parser *r) {
    struct self_key key = {.place = place_at(r, r->position), .unit = r->unit};
    if (r->needs_first_line && key.place.file.index == r->current.file.index) {
        table_values(&r->functions, r->function.index)[FUNCTION_FIRST_LINE] = key.place.line;
        r->needs_first_line = !key.place.line;
    }
    if (key.place.address <= r->highest_address)
        return find_row(r, &r->p->self, &r->self_rows, &key, sizeof key, 0);
    r->highest_address = key.place.address;
    return table_append_sized(&r->p->self, &key, sizeof key);
}

/* Completes the call or the jump, and returns where the line's costs go. */
static int64_t *complete_pending(struct callgrind_parser *r, size_t cost_count) {
    struct place from = place_at(r, r->position);
    bool is_call = r->pending == PENDING_CALL;
    r->pending = PENDING_NOTHING;
    if (is_call) {
        struct arc_key key = {from, r->unit, r->callee};
        int64_t *sums = find_row(r, &r->p->arcs, &r->arc_rows, &key, sizeof key, r->callee.index);
        add_to(r, &sums[ARC_CALLS], r->counts[0]);
        return sums + ARC_INCLUSIVE;
    }
    struct jump_key key = {from, r->jump_target, r->unit, r->jump_is_conditional};
    uint64_t rest = hash_mix(hash_mix(key.to.address, key.to.line),
                             (uint64_t)key.to.func.index << 32 | key.to.file.index);
    int64_t *sums = find_row(r, &r->p->jumps, &r->jump_rows, &key, sizeof key, rest);
    add_to(r, &sums[JUMP_EXECUTED], r->counts[JUMP_EXECUTED]);
    add_to(r, &sums[JUMP_TAKEN], r->counts[JUMP_TAKEN]);
    return cost_count ? self_row(r) : NULL;
}

/* Returns the end of the line, or NULL. `*row` starts as NULL; where lines and addresses are
 * dropped, it keeps the one row that a run of cost lines adds to. */
static ALWAYS_INLINE const char *read_cost_line(struct callgrind_parser *r, const char *text,
                                                int64_t **row) {
    int64_t costs[PROFILE_MAX_EVENTS];
    size_t count = 0;
    if ((!r->function_is_open && !open_function(r)) ||
        !(text = scan_positions(r, text, r->position)) ||
        !(text = scan_costs(r, text, costs, &count)))
        return NULL;
    r->has_short_lines |= count < r->column_count;
    int64_t *sums = *row;
    if (!sums && r->pending != PENDING_NOTHING) {
        sums = complete_pending(r, count);
    } else if (!sums) {
        sums = self_row(r);
        *row = r->drops_lines && r->address_position < 0 ? sums : NULL;
    }
    for (size_t i = 0; i < count; i++)
        add_to(r, &sums[r->column_events[i]], costs[i]);
    return text;
}

/* A target is relative to the last cost line, but does not move it. It may be missing, and what
 * follows it is ignored. */
static bool read_target(struct callgrind_parser *r, const char *text, struct place *target) {
    uint64_t position[MAX_POSITIONS] = {0};
    if (!ends_field(*text))
        return refuse_number(r, text);
    if (*(text = skip_blanks(text))) {
        memcpy(position, r->position, sizeof position);
        if (!scan_positions(r, text, position))
            return false;
    }
    *target = place_at(r, position);
    return true;
}

static bool read_calls(struct callgrind_parser *r, const char *text) {
    struct place target;
    if (!r->has_target_name)
        return parser_fail(r, "calls= comes before any cfn=");
    if ((!r->function_is_open && !open_function(r)) ||
        !(text = scan_count(r, skip_blanks(text), &r->counts[0])) || !read_target(r, text, &target))
        return false;
    r->callee = find_function(
        r, (struct function_key){r->target.name, r->has_target_file ? r->target.file : r->line_file,
                                 r->has_target_object ? r->target.object : r->current.object});
    int64_t *line = &table_values(&r->functions, r->callee.index)[FUNCTION_CALLED_LINE];
    *line = *line ? *line : target.line;
    r->has_target_file = r->has_target_object = false;
    r->pending = PENDING_CALL;
    return true;
}

static bool read_jump_target(struct callgrind_parser *r, const char *text, bool is_conditional) {
    if ((!r->function_is_open && !open_function(r)) || !read_target(r, text, &r->jump_target))
        return false;
    if (r->has_jump_file)
        r->jump_target.file = r->jump_file;
    if (r->has_jump_name && r->jump_name.index != r->current.name.index)
        r->jump_target.func = find_function(
            r, (struct function_key){r->jump_name, r->jump_target.file, r->current.object});
    r->has_jump_file = r->has_jump_name = false;
    r->jump_is_conditional = is_conditional;
    r->pending = PENDING_JUMP;
    return true;
}

static bool read_jump(struct callgrind_parser *r, const char *text) {
    if (!(text = scan_count(r, skip_blanks(text), &r->counts[JUMP_TAKEN])))
        return false;
    r->counts[JUMP_EXECUTED] = r->counts[JUMP_TAKEN];
    return read_jump_target(r, text, false);
}

/* Callgrind writes TAKEN/EXECUTED; its manual says EXECUTED TAKEN. */
static bool read_jcnd(struct callgrind_parser *r, const char *text) {
    int64_t first = 0, second = 0;
    if (!(text = scan_count(r, skip_blanks(text), &first)))
        return false;
    bool has_slash = *text == '/';
    if (!(text = scan_count(r, skip_blanks(text + has_slash), &second)))
        return false;
    r->counts[JUMP_TAKEN] = has_slash ? first : second;
    r->counts[JUMP_EXECUTED] = has_slash ? second : first;
    return read_jump_target(r, text, true);
}

static bool read_fn(struct callgrind_parser *r, const char *text) {
    r->function_is_open = r->has_target_file = r->has_target_object = false;
    r->line_file = r->current.file;
    return read_name(r, &r->names, text, &r->current.name);
}

static bool read_fl(struct callgrind_parser *r, const char *text) {
    r->has_fl = true;
    if (r->unspecified_function && r->producer == PRODUCER_CACHEGRIND) {
        r->current.name = profile_string(r->p, r->unspecified_function);
        r->function_is_open = false;
    }
    bool ok = read_name(r, &r->files, text, &r->current.file);
    r->line_file = r->current.file;
    return ok;
}

static bool read_fi(struct callgrind_parser *r, const char *text) {
    bool ok = read_name(r, &r->files, text, &r->line_file);
    if (!r->has_fl) /* lsprof has nothing else */
        r->current.file = r->line_file;
    return ok;
}

static bool read_ob(struct callgrind_parser *r, const char *text) {
    return read_name(r, &r->objects, text, &r->current.object);
}

static bool read_cfn(struct callgrind_parser *r, const char *text) {
    return r->has_target_name = read_name(r, &r->names, text, &r->target.name);
}

static bool read_cfi(struct callgrind_parser *r, const char *text) {
    return r->has_target_file = read_name(r, &r->files, text, &r->target.file);
}

static bool read_cob(struct callgrind_parser *r, const char *text) {
    return r->has_target_object = read_name(r, &r->objects, text, &r->target.object);
}

static bool read_jfi(struct callgrind_parser *r, const char *text) {
    return r->has_jump_file = read_name(r, &r->files, text, &r->jump_file);
}

static bool read_jfn(struct callgrind_parser *r, const char *text) {
    return r->has_jump_name = read_name(r, &r->names, text, &r->jump_name);
}

/* With --mangle-names=no, Callgrind gives callers and depths lines of their own. The name may be
 * used again by its id, so it is still read. */
static bool read_frfn(struct callgrind_parser *r, const char *text) {
    str_id unused;
    return read_name(r, &r->names, text, &unused);
}

static bool read_rec(struct callgrind_parser *r, const char *text) {
    int64_t unused = 0;
    return scan_count(r, skip_blanks(text), &unused);
}

/* The most frequent come first. */
static const struct specification {
    char key[8];
    bool (*read)(struct callgrind_parser *r, const char *text);
} specifications[] = {
    {"cfn", read_cfn}, {"calls", read_calls}, {"fn", read_fn},     {"fl", read_fl},
    {"cfl", read_cfi}, {"cfi", read_cfi},     {"fi", read_fi},     {"fe", read_fi},
    {"cob", read_cob}, {"jcnd", read_jcnd},   {"jump", read_jump}, {"ob", read_ob},
    {"jfi", read_jfi}, {"jfn", read_jfn},     {"frfn", read_frfn}, {"rec", read_rec},
};

static size_t key_length(const char *line, size_t size) {
    size_t length = 0;
    while (length < size && ((unsigned char)((line[length] | 0x20) - 'a') < 26 ||
                             (length && (is_digit(line[length]) || line[length] == '_'))))
        length++;
    return length;
}

static const struct specification *find_specification(const char *line, size_t length) {
    for (size_t i = 0; i < COUNT_OF(specifications) && length < sizeof specifications->key; i++) {
        const char *key = specifications[i].key;
        size_t same = 0;
        while (same < length && key[same] == line[same])
            same++;
        if (same == length && !key[same])
            return &specifications[i];
    }
    return NULL;
}

static bool starts_cost_line(char c) {
    return is_digit(c) || c == '+' || c == '-' || c == '*';
}

static bool read_other_line(struct callgrind_parser *r, char *line, size_t size) {
    size_t indent = (size_t)(skip_blanks(line) - line);
    line += indent;
    size -= indent;
    if (starts_cost_line(*line)) {
        const char *end = read_cost_line(r, line, &(int64_t *){NULL});
        return end && (end == line + size || parser_fail(r, "it holds a stray NUL or CR"));
    }
    if (!size || *line == '#') {
        r->has_signature |= size && text_starts_with(line, "# callgrind format");
        return true;
    }
    size_t length = key_length(line, size);
    if (r->pending == PENDING_CALL)
        return parser_fail(r, "the line after calls= is not a cost line");
    const struct specification *specification;
    if (line[length] == '=' && (specification = find_specification(line, length))) {
        while (line[size - 1] == ' ' || line[size - 1] == '\t')
            line[--size] = '\0';
        return specification->read(r, line + length + 1);
    }
    if (length && line[length] == ':') {
        line[length] = '\0';
        return parser_read_header(r, line, skip_blanks(line + length + 1));
    }
    if (text_starts_with(line, "==== NEW PROFILING FILE")) {
        parser_begin_run(r);
        r->producer = PRODUCER_XDEBUG;
        return true;
    }
    if (!*line)
        return parser_fail(r, "it holds NUL bytes, as a crash or a full disk leaves");
    return parser_fail(r, "'%.*s' is not a line of the Callgrind format", EXCERPT, line);
}

static size_t count_fields(const char *text) {
    size_t count = 0;
    for (; *(text = skip_blanks(text)); text += strcspn(text, " \t"))
        count++;
    return count;
}

/* Whether a last line without a newline is only the start of one. Where no closing line is due, it
 * may well be whole: yappi and many editors end a file so. */
static bool is_fragment(const struct callgrind_parser *r, const char *line) {
    if (r->in->cut_short)
        return true;
    if (r->part_has_end || text_starts_with(line, "totals:") || text_starts_with(line, "summary:"))
        return false;
    if (r->producer == PRODUCER_XDEBUG) /* it writes every cost, so the time is whole or not */
        return r->column_count < 2 || count_fields(line) < r->position_count + r->column_count;
    return r->producer != PRODUCER_OTHER || r->parts_have_totals;
}

static void read_open_line(struct callgrind_parser *r, char *line, size_t size) {
    const char *creator = profile_fact(r->p, "creator");
    if (skip_blanks(line) == line + size)
        return;
    if (is_fragment(r, line) || !read_other_line(r, line, size))
        r->is_cut_short = true;
    else if (starts_cost_line(*line) && !(creator && strcmp(creator, "yappi") == 0))
        profile_warn(r->p, "%s does not end with a newline, so it may be cut short.", r->in->name);
}

/* Most lines are cost lines, and short: finding their ends first would double the time. */
static bool read_cost_lines(struct callgrind_parser *r) {
    struct input *in = r->in;
    int64_t *row = NULL;
    for (const char *line; (line = input_raw_line(in)) && starts_cost_line(*line);) {
        in->line_number++;
        if (!(line = read_cost_line(r, line, &row)))
            return false;
        while (*line == '\r')
            line++;
        if (*line != '\n')
            return parser_fail(r, "it holds a stray NUL or CR");
        input_skip_line(in, line);
    }
    return true;
}

static bool read_lines(struct callgrind_parser *r) {
    size_t size;
    for (char *line; (line = input_line(r->in, &size));) {
        if (r->in->line_is_open)
            read_open_line(r, line, size);
        else if (!read_other_line(r, line, size) || !read_cost_lines(r))
            return false;
    }
    if (!input_ok(r->in, r->err))
        return false;
    if (r->column_count)
        return true;
    error_set_cause(r->err, "%s has no 'events:' line, so it holds no costs", r->in->name);
    return error_set_remedy(r->err, "the file may be cut short: record or copy the profile again");
}

bool callgrind_read(struct input *in, const struct load_options *options, struct profile *p,
                    struct error *err) {

    struct callgrind_parser *r = xcalloc(1, sizeof *r);
    struct name_table *tables[] = {&r->objects, &r->files, &r->names};
    r->in = in;
    r->p = p;
    r->err = err;
    r->unspecified_function = options->unspecified_function;
    r->drops_addresses = options->drops_addresses;
    r->drops_lines = options->drops_lines;
    r->processes = table_make(sizeof(uint32_t), 1);
    r->functions = table_make(sizeof(struct function_key), FUNCTION_WIDTH);
    table_intern(&r->functions, &r->current);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        tables[i]->large = table_make(sizeof(uint64_t), 1);
    parser_begin_run(r);

    bool ok = read_lines(r);
    hash_free(&r->self_rows.index);
    hash_free(&r->arc_rows.index);
    hash_free(&r->jump_rows.index);
    if (ok)
        parser_finish(r);
    if (r->has_short_lines)
        profile_add_fact(p, "short_lines", "yes");

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        VEC_FREE(&tables[i]->small);
        table_free(&tables[i]->large);
    }
    table_free(&r->processes);
    table_free(&r->functions);
    VEC_FREE(&r->last_function);
    VEC_FREE(&r->event_notes);
    free(r);
    return ok;
}

bool callgrind_probe(const uint8_t *head, size_t size) {
    static const char signature[] = "# callgrind format", run[] = "==== NEW PROFILING FILE";
    if (memmem(head, MIN(size, sizeof signature + 3), signature, sizeof signature - 1))
        return true;
    size_t length;
    /* Unknown header lines may come first. */
    for (const char *line; (line = probe_next_line(&head, &size, &length));) {
        size_t key = key_length(line, length);
        if (length >= sizeof run - 1 && memcmp(line, run, sizeof run - 1) == 0)
            return true;
        if (!key || key == length || (line[key] != ':' && line[key] != '='))
            return false;
        if (line[key] == '=')
            return find_specification(line, key);
        if (parser_knows_header(line, key) && (key + 1 == length || line[key + 1] != ':'))
            return true;
    }
    return false;
}
