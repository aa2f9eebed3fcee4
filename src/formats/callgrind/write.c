#include "base/order/buckets.h"
#include "formats/callgrind/output.h"

/* Callgrind writes a step of 100 or more as an absolute position. */
enum { LONGEST_STEP = 99, NONE = -1 };

enum kind { KIND_SELF, KIND_CALL, KIND_JUMP, KIND_CONDITIONAL_JUMP };

struct written_position {
    uint64_t address;
    str_id file;
    uint32_t line;
};

/* What one cost line stands for, within a function. Rows with equal entries are summed. */
struct cost_line {
    struct written_position at, target;
    uint32_t kind;
    uint32_t target_func; /* a row of the output's functions */
};

/* The ids of compressed names: of files and objects by string, and of functions by row. Namesakes
 * need ids of their own, since KCachegrind takes an id for the function and not for its name. */
struct name_ids {
    uint32_t *ids; /* 0 until the name is written */
    uint32_t count;
};

struct callgrind_writer {
    struct callgrind_output s;
    const struct profile *p;
    const struct callgrind_options *options;
    struct buckets self, arcs, jumps; /* rows of the profile's tables, by written function */
    struct name_ids objects, files, names;
    struct arena arena;

    struct table entries; /* of the function being written; values as in `arcs` or `jumps` */
    VEC(const struct cost_line *) sorted;

    int64_t object, function_file; /* string indexes as last written, or NONE */
    struct written_position last;
    bool has_last;
};

/* Each of these keys starts with the place whose function the row belongs to. */
static struct buckets group_rows(struct callgrind_writer *w, const struct table *table,
                                 size_t count) {
    uint32_t *funcs = xcalloc(count, sizeof *funcs);
    for (size_t row = 0; row < count; row++)
        funcs[row] = w->s.func_rows[((const struct place *)table_key(table, row))->func.index];
    struct buckets rows = buckets_make(&w->arena, funcs, sizeof *funcs, count, w->s.funcs.count);
    free(funcs);
    return rows;
}

static struct written_position position_of(const struct callgrind_writer *w,
                                           const struct place *place) {
    return (struct written_position){w->options->dump_instr ? place->address : 0, place->file,
                                     w->options->dump_line ? place->line : 0};
}

static void add_entry(struct callgrind_writer *w, const struct cost_line *entry, size_t first,
                      const int64_t *values, size_t count) {
    struct table *entries = &w->entries;
    uint32_t row = (uint32_t)entries->count - 1;
    const struct cost_line *last = entries->count ? table_key(entries, row) : NULL;
    /* Instructions mostly come in order, and in runs of one line. Should an entry be added twice,
     * the file only has a line more. */
    if (last && entry->kind == KIND_SELF && entry->at.address > last->at.address)
        row = table_append(entries, entry);
    else if (!last || memcmp(last, entry, sizeof *entry) != 0)
        row = table_intern(entries, entry);
    costs_add(table_values(entries, row) + first, values, count);
}

static void gather_entries(struct callgrind_writer *w, uint32_t func) {
    const struct profile *p = w->p;
    w->entries.count = 0;
    hash_free(&w->entries.index);
    for (uint32_t i = w->self.first[func]; i < w->self.first[func + 1]; i++) {
        const struct self_key *key = table_key(&p->self, w->self.order[i]);
        add_entry(w, &(struct cost_line){.at = position_of(w, &key->place)}, ARC_INCLUSIVE,
                  table_values(&p->self, w->self.order[i]), p->event_count);
    }
    for (uint32_t i = w->arcs.first[func]; i < w->arcs.first[func + 1]; i++) {
        const struct arc_key *key = table_key(&p->arcs, w->arcs.order[i]);
        const struct func *callee = profile_func(p, key->callee);
        struct place start = {
            .address = callee->address, .file = callee->file, .line = callee->line};
        struct cost_line entry = {position_of(w, &key->site), position_of(w, &start), KIND_CALL,
                                  w->s.func_rows[key->callee.index]};
        add_entry(w, &entry, 0, table_values(&p->arcs, w->arcs.order[i]), p->arcs.width);
    }
    for (uint32_t i = w->jumps.first[func]; i < w->jumps.first[func + 1]; i++) {
        const struct jump_key *key = table_key(&p->jumps, w->jumps.order[i]);
        struct cost_line entry = {position_of(w, &key->from), position_of(w, &key->to),
                                  key->is_conditional ? KIND_CONDITIONAL_JUMP : KIND_JUMP,
                                  w->s.func_rows[key->to.func.index]};
        const int64_t *counts = table_values(&p->jumps, w->jumps.order[i]);
        if (counts[JUMP_TAKEN] > 0 && counts[JUMP_EXECUTED] > 0)
            add_entry(w, &entry, 0, counts, JUMP_WIDTH);
    }
}

static int compare_entries(const void *left, const void *right) {
    const struct cost_line *a = *(const struct cost_line *const *)left;
    const struct cost_line *b = *(const struct cost_line *const *)right;
    if (a->at.address != b->at.address)
        return COMPARE(a->at.address, b->at.address);
    if (a->at.file.index != b->at.file.index)
        return COMPARE(a->at.file.index, b->at.file.index);
    return a->at.line != b->at.line ? COMPARE(a->at.line, b->at.line) : COMPARE(a, b);
}

static void put_text(struct callgrind_writer *w, const char *key, struct name_ids *ids,
                     size_t index, const char *text) {
    const char *start = text + strspn(text, " \t\r\n");
    bool looks_compressed = start[0] == '(' && start[1] >= '0' && start[1] <= '9';
    if (!w->options->compress_strings && !looks_compressed) {
        callgrind_put_line(&w->s, key, text);
        return;
    }
    uint32_t *id = &ids->ids[index];
    bool is_new = !*id;
    *id = is_new ? ++ids->count : *id;
    buffer_puts(&w->s.text, key);
    callgrind_put_char(&w->s, '(');
    callgrind_put_number(&w->s, *id, 10);
    if (is_new)
        callgrind_put_line(&w->s, ") ", text);
    else
        buffer_append(&w->s.text, ")\n", 2);
}

static void put_name(struct callgrind_writer *w, const char *key, struct name_ids *ids,
                     str_id name) {
    put_text(w, key, ids, name.index, profile_text(w->p, name));
}

static void put_function_name(struct callgrind_writer *w, const char *key, uint32_t row) {
    const struct written_func *func = table_key(&w->s.funcs, row);
    put_text(w, key, &w->names, row, strings_text(&w->s.names, func->name));
}

static void put_coordinate(struct callgrind_writer *w, uint64_t value, uint64_t last,
                           bool is_address) {
    uint64_t step = value > last ? value - last : last - value;
    if (w->options->compress_pos && w->has_last && last && step <= LONGEST_STEP) {
        callgrind_put_char(&w->s, !step ? '*' : value > last ? '+' : '-');
        if (step)
            callgrind_put_number(&w->s, step, 10);
    } else if (is_address) {
        buffer_append(&w->s.text, "0x", 2);
        callgrind_put_number(&w->s, value, 16);
    } else {
        callgrind_put_number(&w->s, value, 10);
    }
}

static bool has_line_column(const struct callgrind_options *options) {
    return options->dump_line || !options->dump_instr; /* a cost line needs some position */
}

static void put_position(struct callgrind_writer *w, const struct written_position *position) {
    if (w->options->dump_instr)
        put_coordinate(w, position->address, w->last.address, true);
    if (w->options->dump_instr && has_line_column(w->options))
        callgrind_put_char(&w->s, ' ');
    if (has_line_column(w->options))
        put_coordinate(w, position->line, w->last.line, false);
}

static void put_call(struct callgrind_writer *w, const struct cost_line *entry,
                     const int64_t *values) {
    const struct written_func *callee = table_key(&w->s.funcs, entry->target_func);
    if (callee->object.index != w->object)
        put_name(w, "cob=", &w->objects, callee->object);
    if (callee->file.index != entry->at.file.index)
        put_name(w, "cfi=", &w->files, callee->file);
    put_function_name(w, "cfn=", entry->target_func);
    buffer_puts(&w->s.text, "calls=");
    int64_t calls = w->p->flags & PROFILE_HAS_CALLS ? values[ARC_CALLS] : 1;
    callgrind_put_number(&w->s, (uint64_t)MAX(calls, w->options->counts_open_calls), 10);
}

static void put_jump(struct callgrind_writer *w, const struct cost_line *entry,
                     const int64_t *values, uint32_t func) {
    if (entry->target.file.index != entry->at.file.index)
        put_name(w, "jfi=", &w->files, entry->target.file);
    if (entry->target_func != func)
        put_function_name(w, "jfn=", entry->target_func);
    buffer_puts(&w->s.text, entry->kind == KIND_JUMP ? "jump=" : "jcnd=");
    callgrind_put_number(&w->s, (uint64_t)values[JUMP_TAKEN], 10);
    if (entry->kind == KIND_JUMP)
        return;
    callgrind_put_char(&w->s, '/');
    callgrind_put_number(&w->s, (uint64_t)values[JUMP_EXECUTED], 10);
}

static void put_entry(struct callgrind_writer *w, const struct cost_line *entry, uint32_t func) {
    const int64_t *values = table_values(
        &w->entries, (size_t)(entry - (const struct cost_line *)table_key(&w->entries, 0)));
    if (entry->at.file.index != w->last.file.index)
        put_name(w, entry->at.file.index == w->function_file ? "fe=" : "fi=", &w->files,
                 entry->at.file);
    if (entry->kind != KIND_SELF) {
        if (entry->kind == KIND_CALL)
            put_call(w, entry, values);
        else
            put_jump(w, entry, values, func);
        callgrind_put_char(&w->s, ' ');
        put_position(w, &entry->target);
        callgrind_put_char(&w->s, '\n');
    }
    put_position(w, &entry->at);
    if (entry->kind == KIND_SELF || entry->kind == KIND_CALL)
        callgrind_put_costs(&w->s, values + ARC_INCLUSIVE, true);
    else
        buffer_append(&w->s.text, " \n", 2); /* callgrind_annotate needs the blank */
    w->last = entry->at;
    w->has_last = true;
}

static void put_function(struct callgrind_writer *w, uint32_t row) {
    gather_entries(w, row);
    if (!w->entries.count)
        return;
    w->sorted.count = 0;
    for (size_t i = 0; i < w->entries.count; i++)
        VEC_PUSH(&w->sorted, table_key(&w->entries, i));
    VEC_SORT(&w->sorted, compare_entries);

    const struct written_func *func = table_key(&w->s.funcs, row);
    callgrind_put_char(&w->s, '\n');
    if (func->object.index != w->object)
        put_name(w, "ob=", &w->objects, func->object);
    if (func->file.index != w->function_file || func->file.index != w->last.file.index)
        put_name(w, "fl=", &w->files, func->file);
    put_function_name(w, "fn=", row);
    w->object = func->object.index;
    w->function_file = func->file.index;
    w->last.file = func->file;
    w->has_last = false;
    for (size_t i = 0; i < w->sorted.count; i++)
        put_entry(w, w->sorted.items[i], row);
}

/* A derived event is a column like any other, since callgrind_annotate cannot work one out. */
static void put_event_notes(struct callgrind_writer *w) {
    for (size_t i = 0; i < w->s.column_count; i++) {
        const struct event *event = &w->p->events[w->s.columns[i]];
        if (!event->description.index)
            continue;
        char *note = xasprintf("%s : %s", profile_text(w->p, event->name),
                               profile_text(w->p, event->description));
        callgrind_put_line(&w->s, "event: ", note);
        free(note);
    }
}

static void put_header(struct callgrind_writer *w) {
    const struct callgrind_options *options = w->options;
    struct buffer *text = &w->s.text;
    if (options->continues_file) {
        callgrind_put_char(&w->s, '\n');
    } else {
        buffer_puts(text, "# callgrind format\nversion: 1\ncreator: arcprof-" ARCPROF_VERSION "\n");
        if (options->pid)
            buffer_printf(text, "pid: %u\n", options->pid);
        callgrind_put_command(&w->s, "cmd:  ");
    }
    buffer_printf(text, "part: %u\n", MAX(options->part, 1));
    if (options->thread)
        buffer_printf(text, "thread: %u\n", options->thread);
    buffer_puts(text, "\n\n");
    callgrind_put_descs(&w->s);
    if (!(w->p->flags & PROFILE_HAS_CALLS))
        callgrind_put_line(&w->s, "desc: ", CALLGRIND_UNCOUNTED_DESC);
    buffer_printf(text, "\npositions:%s%s\n", options->dump_instr ? " instr" : "",
                  has_line_column(options) ? " line" : "");
    put_event_notes(w);
    callgrind_put_events(&w->s);
    buffer_puts(text, "summary:");
    callgrind_put_costs(&w->s, w->p->totals, true);
    callgrind_put_char(&w->s, '\n');
}

void callgrind_write(FILE *out, const struct profile *p, const struct callgrind_options *options) {
    struct callgrind_writer w = {.p = p, .options = options, .object = NONE, .function_file = NONE};
    callgrind_output_open(&w.s, out, p, options);
    w.self = group_rows(&w, &p->self, p->self.count);
    w.arcs = group_rows(&w, &p->arcs, p->arcs.count);
    w.jumps = group_rows(&w, &p->jumps, options->collect_jumps ? p->jumps.count : 0);
    w.objects.ids = arena_alloc(&w.arena, p->strings.texts.count, sizeof(uint32_t));
    w.files.ids = arena_alloc(&w.arena, p->strings.texts.count, sizeof(uint32_t));
    w.names.ids = arena_alloc(&w.arena, w.s.funcs.count, sizeof(uint32_t));
    w.entries = table_make(sizeof(struct cost_line), MAX(p->arcs.width, JUMP_WIDTH));

    put_header(&w);
    for (uint32_t func = 0; func < w.s.funcs.count; func++)
        put_function(&w, func);
    buffer_puts(&w.s.text, "\ntotals:");
    callgrind_put_costs(&w.s, p->totals, true);

    VEC_FREE(&w.sorted);
    arena_free(&w.arena);
    table_free(&w.entries);
    callgrind_output_close(&w.s);
}
