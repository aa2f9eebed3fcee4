#include "views/data/sharing.h"

#include "base/text.h"
#include "views/data/names.h"
#include "views/run/run.h"
#include "views/state.h"

#include <inttypes.h>

bool subject_has_sharing(const struct subject *s) {
    return s->options.sides[NEW].profile->flags & PROFILE_HAS_SHARING;
}

const char *subject_sharing_advice(const struct subject *s) {
    const struct profile *p = s->options.sides[NEW].profile;
    if (subject_has_sharing(s) || profile_find_event(p, "D1mr") < 0 ||
        profile_number_fact(p, "threads") <= MAX(profile_number_fact(p, "processes"), 1))
        return NULL;
    return "The simulation does not model sharing: each thread has caches of its own. "
           "'arcprof run --sharing' finds the cache lines that threads fight over.";
}

/* A cache line of a process, and then the same as a place in a datum: that of its lowest use. */
struct cache_line_key {
    int64_t address;
    uint64_t owner;
};

struct use_key {
    int64_t offset;
    uint32_t group, datum, size, byte, thread, is_write;
    struct source_line at;
    func_id func; /* where there is no line */
    uint32_t reserved;
};

enum { FEWEST_MOVES = 4 }; /* threads make fewer in the C library as they start and end */
enum { GROUP_LINES = MOVE_KINDS, GROUP_WIDTH };
enum { USE_MOVES, USE_ROW, USE_WIDTH };

struct sharing_survey {
    const struct analysis *a;
    struct data_names *names;
    struct table lines;  /* cache_line_key: the row of its lowest use, plus 1 */
    struct table groups; /* cache_line_key: moves by kind, and GROUP_LINES */
    struct table uses;   /* use_key */
    int64_t total, unplaced;
};

static int64_t moves_in(const int64_t *by_kind) {
    return saturated_sum(by_kind[MOVES_FALSE], by_kind[MOVES_TRUE]);
}

static int64_t *lowest_use(struct sharing_survey *s, const struct line_move_key *move) {
    struct cache_line_key key = {(int64_t)(move->address / MOVED_LINE_SIZE),
                                 profile_unit(s->a->profile, move->unit)->process};
    return table_values(&s->lines, table_intern(&s->lines, &key));
}

static uint32_t group_of(struct sharing_survey *s, int64_t lowest) {
    const struct line_move_key *move = profile_line_move(s->a->profile, (size_t)lowest - 1);
    struct cache_line_key key = {
        saturated_sum(move->offset, -(int64_t)(move->address % MOVED_LINE_SIZE)),
        s->names->number_of_datum[move->datum.index]};
    return table_intern(&s->groups, &key);
}

static void find_lines(struct sharing_survey *s) {
    const struct profile *p = s->a->profile;
    for (size_t row = 0; row < p->line_moves.count; row++) {
        const struct line_move_key *move = profile_line_move(p, row);
        if (!move->address || !analysis_has_unit(s->a, move->unit))
            continue;
        int64_t *lowest = lowest_use(s, move);
        if (!*lowest || move->address < profile_line_move(p, (size_t)*lowest - 1)->address)
            *lowest = (int64_t)row + 1;
    }
    for (size_t line = 0; line < s->lines.count; line++) {
        uint32_t group = group_of(s, *table_values(&s->lines, line));
        table_values(&s->groups, group)[GROUP_LINES]++;
    }
}

static void add_move(struct sharing_survey *s, size_t row) {
    const struct line_move_key *move = profile_line_move(s->a->profile, row);
    const int64_t *moves = table_values(&s->a->profile->line_moves, row);
    s->total = saturated_sum(s->total, moves_in(moves));
    if (!move->address) {
        s->unplaced = saturated_sum(s->unplaced, moves_in(moves));
        return;
    }
    struct source_line at = data_names_line(s->names, &move->place).at;
    struct use_key key = {move->offset,
                          group_of(s, *lowest_use(s, move)),
                          s->names->number_of_datum[move->datum.index],
                          move->size,
                          move->address % MOVED_LINE_SIZE,
                          move->thread,
                          move->is_write,
                          at,
                          at.line ? (func_id){0} : move->place.func,
                          0};
    costs_add(table_values(&s->groups, key.group), moves, MOVE_KINDS);
    int64_t *use = table_values(&s->uses, table_intern(&s->uses, &key));
    use[USE_MOVES] = saturated_sum(use[USE_MOVES], moves_in(moves));
    use[USE_ROW] = (int64_t)row;
}

static struct shared_use describe_use(struct sharing_survey *s, size_t row, struct arena *arena) {
    const struct use_key *key = table_key(&s->uses, row);
    const int64_t *values = table_values(&s->uses, row);
    const struct line_move_key *move = profile_line_move(s->a->profile, (size_t)values[USE_ROW]);
    bool has_start = profile_datum(s->a->profile, move->datum)->kind != DATUM_OTHER;
    return (struct shared_use){data_names_row(s->names, key->datum).name,
                               key->offset,
                               has_start ? arena_printf(arena, "%+" PRId64, key->offset)
                                         : arena_printf(arena, "%#" PRIx64, (uint64_t)key->offset),
                               key->size,
                               key->byte,
                               key->thread,
                               key->is_write,
                               data_names_line(s->names, &move->place),
                               values[USE_MOVES]};
}

static int compare_bytes(const void *left, const void *right) {
    const struct shared_use *l = left, *r = right;
    int order = COMPARE(l->byte, r->byte);
    order = order ? order : COMPARE(l->thread, r->thread);
    order = order ? order : COMPARE(l->line.at.line, r->line.at.line);
    return order ? order : COMPARE(l->is_write, r->is_write);
}

static int compare_uses(const void *left, const void *right) {
    int order = COMPARE(((const struct shared_use *)right)->moves,
                        ((const struct shared_use *)left)->moves);
    return order ? order : compare_bytes(left, right);
}

static void describe_row(struct shared_row *row, struct shared_use *uses, struct arena *arena) {
    struct table names = table_make(sizeof(const char *), 0),
                 threads = table_make(sizeof(uint32_t), 0);
    struct buffer name = {0};
    qsort(uses, row->use_count, sizeof *uses, compare_bytes);
    for (size_t i = 0; i < row->use_count; i++) {
        table_intern(&threads, &uses[i].thread);
        if (table_add_new(&names, &uses[i].datum))
            buffer_printf(&name, "%s%s", name.count ? ", " : "", uses[i].datum);
    }
    qsort(uses, row->use_count, sizeof *uses, compare_uses);
    row->name = arena_strdup(arena, buffer_text(&name));
    row->threads = threads.count;
    row->uses = uses;
    table_free(&names);
    table_free(&threads);
    buffer_free(&name);
}

static int compare_groups(const void *left, const void *right, void *groups) {
    uint32_t l = *(const uint32_t *)left, r = *(const uint32_t *)right;
    int order = COMPARE(moves_in(table_values(groups, r)), moves_in(table_values(groups, l)));
    return order ? order : COMPARE(l, r);
}

static void list_rows(struct sharing_survey *s, struct sharing_table *table, double percent,
                      size_t most) {
    index_list order = {0};
    uint32_t *next_use = arena_alloc(&table->arena, s->uses.count, sizeof *next_use); /* plus 1 */
    uint32_t *first_use =
        arena_alloc(&table->arena, s->groups.count, sizeof *first_use); /* likewise */
    for (uint32_t use = 0; use < s->uses.count; use++) {
        uint32_t *first = &first_use[((const struct use_key *)table_key(&s->uses, use))->group];
        next_use[use] = *first;
        *first = use + 1;
    }
    for (uint32_t group = 0; group < s->groups.count; group++)
        VEC_PUSH(&order, group);
    VEC_SORT_WITH(&order, compare_groups, &s->groups);
    for (size_t i = 0; i < order.count; i++) {
        const int64_t *values = table_values(&s->groups, order.items[i]);
        struct shared_row row = {.kind =
                                     values[MOVES_FALSE] > values[MOVES_TRUE] ? "false" : "true",
                                 .moves = moves_in(values),
                                 .by_kind = {values[MOVES_FALSE], values[MOVES_TRUE]},
                                 .percent = percent_of(moves_in(values), s->total),
                                 .cache_lines = (size_t)values[GROUP_LINES]};
        if (row.percent < percent || (percent && row.moves < FEWEST_MOVES) || i >= most) {
            table->other_count++;
            table->other_percent += row.percent;
            continue;
        }
        for (uint32_t use = first_use[order.items[i]]; use; use = next_use[use - 1])
            row.use_count++;
        struct shared_use *uses = arena_alloc(&table->arena, row.use_count, sizeof *uses),
                          *next = uses;
        for (uint32_t use = first_use[order.items[i]]; use; use = next_use[use - 1])
            *next++ = describe_use(s, use - 1, &table->arena);
        describe_row(&row, uses, &table->arena);
        VEC_PUSH(&table->rows, row);
    }
    VEC_FREE(&order);
}

/* On a busy machine, or on one core, threads take turns and the worst fight leaves no trace. */
static void remark_on_turns(struct view *v, struct sharing_table *table) {
    static const double SIDE_BY_SIDE_CORES = 1.2;
    struct run_summary run = view_run(v);
    if (run.threads <= MAX(run.processes, 1) || !run.wall_ns ||
        run.cores_busy >= SIDE_BY_SIDE_CORES)
        return;
    table->remark =
        arena_printf(&table->arena,
                     "%s%sLines move only while threads run side by side, and only %.2f cores were "
                     "busy on average, so sharing may be missed. Two or more idle cores show it.",
                     table->remark ? table->remark : "", table->remark ? " " : "", run.cores_busy);
}

struct sharing_table view_sharing(struct view *v, double percent, size_t most) {
    struct sharing_table table = {0};
    struct sharing_survey s = {view_analysis(v, NEW), data_names_of(v->subject),
                               table_make(sizeof(struct cache_line_key), 1),
                               table_make(sizeof(struct cache_line_key), GROUP_WIDTH),
                               .uses = table_make(sizeof(struct use_key), USE_WIDTH)};
    find_lines(&s);
    for (size_t row = 0; row < s.a->profile->line_moves.count; row++)
        if (analysis_has_unit(s.a, profile_line_move(s.a->profile, row)->unit))
            add_move(&s, row);
    list_rows(&s, &table, percent, most);
    if (!s.total)
        table.remark = "No cache line moved between threads.";
    else if (!table.rows.count && most)
        table.remark = "No cache line moved often enough to be listed.";
    else if (s.a->is_filtered)
        table.remark =
            "Moves have no calling contexts, so the focus and the ignore do not apply here.";
    else if (s.unplaced)
        table.remark = arena_printf(&table.arena,
                                    "%s of the %s moves are in no row, since a thread had more "
                                    "addresses to keep apart than it has room for.",
                                    text_grouped(s.unplaced).text, text_grouped(s.total).text);
    remark_on_turns(v, &table);
    table_free(&s.lines);
    table_free(&s.groups);
    table_free(&s.uses);
    return table;
}

void sharing_table_free(struct sharing_table *table) {
    VEC_FREE(&table->rows);
    arena_free(&table->arena);
}

const char *shared_row_text(const struct shared_row *row, struct arena *arena) {
    enum { WORTH_TELLING = 10 }; /* a part of one in so many */
    int64_t fewer = MIN(row->by_kind[MOVES_FALSE], row->by_kind[MOVES_TRUE]);
    const char *mixed = fewer > row->moves / WORTH_TELLING
                            ? arena_printf(arena, ", ~%s of them %s", text_grouped(fewer).text,
                                           *row->kind == 'f' ? "true" : "false")
                            : "";
    const char *lines =
        row->cache_lines > 1 ? arena_printf(arena, ", in %zu cache lines", row->cache_lines) : "";
    return arena_printf(arena, "%s sharing, ~%s move%s (%.2f%%)%s%s", row->kind,
                        text_grouped(row->moves).text, row->moves == 1 ? "" : "s", row->percent,
                        mixed, lines);
}
