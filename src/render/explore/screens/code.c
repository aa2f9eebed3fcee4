/* A function's machine code, with its source lines, its calls, and arrows for its branches. */
#include "render/explore/figures.h"

#include "base/text.h"
#include "render/amount.h"
#include "views/source/code.h"

#include <inttypes.h>

enum { LANES = 5 };

/* What one column of the arrows has in one row. */
enum { GOES_UP = 1, GOES_DOWN = 2, GOES_RIGHT = 4 };

struct arrow_cells {
    uint8_t lanes[LANES]; /* 0 is next to the code */
    bool is_target;
};

struct code_arrow {
    uint32_t from, to; /* rows of the pane */
    int64_t taken;
};

struct assembly_lister {
    struct explorer *e;
    struct pane *p;
    struct code_listing code;
    struct table rows_by_address;
};

static uint64_t id_of_address(const struct code_listing *code, uint64_t address) {
    return row_id(row_id(code->function, 8), address);
}

static const char *branch_note(struct pane *p, const struct code_row *row) {
    if (!row->is_conditional || row->executed <= 0)
        return NULL;
    return row->taken ? arena_printf(&p->arena, "%s (%.1f%%)", text_grouped(row->taken).text,
                                     code_taken_percent(row))
                      : "never";
}

static void add_source_row(struct assembly_lister *l, const struct code_row *row,
                           const struct code_level *level) {
    struct buffer text = {0};
    const struct source *source = sources_find(&l->e->subject->sources[NEW], level->at.file);
    if (!source->is_newer)
        source_append_line(&text, source, level->at.line);
    const char *code = buffer_text(&text);
    struct pane_row added = {
        row_id(id_of_address(&l->code, row->address), 9),
        .function = level->function,
        .side = NEW,
        .at = level->at,
        .text = arena_printf(&l->p->arena, "%s:%u  %s",
                             text_base_name(subject_text(l->e->subject, NEW, level->at.file)),
                             level->at.line, code + strspn(code, " ")),
        .tone = TONE_GREEN};
    explorer_place_row(l->e, &added, NEW, level->at);
    pane_add(l->p, added);
    buffer_free(&text);
}

static uint32_t add_instruction(struct assembly_lister *l, const struct code_row *row) {
    const struct code_level *levels = l->code.levels.items + row->first_level;
    struct pane_row added = {id_of_address(&l->code, row->address),
                             .function = l->code.function,
                             .side = NEW,
                             .in[NEW] = {true, .self = row->self},
                             .has = row->is_idle ? 0 : HAS_SELF,
                             .margin = arena_printf(&l->p->arena, "%" PRIx64, row->address),
                             .text = arena_strdup(&l->p->arena, row->text),
                             .note = branch_note(l->p, row),
                             .tone = row->is_idle ? TONE_DIM : TONE_PLAIN,
                             .link = row->target ? id_of_address(&l->code, row->target) : 0};
    if (row->level_count) {
        added.at = levels[row->level_count - 1].at;
        explorer_place_row(l->e, &added, NEW, levels->at);
    }
    uint32_t number = pane_add(l->p, added);
    uint32_t known = table_intern(&l->rows_by_address, &row->address);
    *table_values(&l->rows_by_address, known) = number;
    for (size_t i = 0; i < row->call_count; i++) {
        const struct code_call *call = &l->code.calls.items[row->first_call + i];
        const struct costs in[SIDES] = {NO_COSTS, call->costs};
        struct pane_row callee = explorer_function_row(l->e, call->callee, in);
        callee.id = row_id(added.id, call->callee);
        callee.has = HAS_INCLUSIVE;
        callee.lead = figures_call_lead(l->e, call->callee, in, &l->p->arena);
        callee.tone = TONE_CYAN;
        pane_add(l->p, callee);
    }
    return number;
}

static bool is_wanted(const struct assembly_lister *l, const struct code_row *row) {
    const struct bookmark *here = &l->e->here;
    for (size_t i = 0; i < row->level_count; i++) {
        const struct code_level *level = &l->code.levels.items[row->first_level + i];
        if (level->function == here->function &&
            (!here->at.line || level->at.line == here->at.line))
            return true;
    }
    return false;
}

static void add_rows(struct assembly_lister *l) {
    const struct code_listing *code = &l->code;
    const struct code_row *best = NULL;
    struct source_line shown = {0};
    for (const struct code_row *row = code->rows.items; row < code->rows.items + code->rows.count;
         row++) {
        const struct code_level *level =
            row->level_count ? &code->levels.items[row->first_level] : NULL;
        if (row->after_gap)
            pane_add_text(l->p, TONE_DIM, "...");
        if (row->loop.count)
            pane_add_text(l->p, TONE_YELLOW, loop_mark_text(&l->p->arena, row->loop));
        if (level && level->at.line &&
            (level->at.line != shown.line || level->at.file.index != shown.file.index)) {
            add_source_row(l, row, level);
            shown = level->at;
        }
        uint32_t number = add_instruction(l, row);
        bool is_better = is_wanted(l, row) && (!best || code_is_hotter(code, row, best));
        if (is_better || (!best && row == &code->rows.items[code->hottest]))
            l->p->start = number;
        best = is_better ? row : best;
    }
}

static uint32_t length_of(const struct code_arrow *arrow) {
    return MAX(arrow->from, arrow->to) - MIN(arrow->from, arrow->to);
}

static int compare_by_use(const void *left, const void *right) {
    const struct code_arrow *l = left, *r = right;
    return l->taken != r->taken ? COMPARE(r->taken, l->taken) : COMPARE(l->from, r->from);
}

/* Takes the innermost lane that is free all the way, if there is one. */
static void draw_arrow(struct arrow_cells *cells, const struct code_arrow *arrow) {
    uint32_t first = MIN(arrow->from, arrow->to), last = first + length_of(arrow);
    for (size_t lane = 0; lane < LANES; lane++) {
        uint32_t row = first;
        while (row <= last && !(cells[row].lanes[lane] & (GOES_UP | GOES_DOWN)))
            row++;
        if (row <= last)
            continue;
        for (row = first; row <= last; row++)
            cells[row].lanes[lane] |= (row > first ? GOES_UP : 0) | (row < last ? GOES_DOWN : 0);
        for (size_t inner = 0; inner <= lane; inner++) {
            cells[first].lanes[inner] |= GOES_RIGHT;
            cells[last].lanes[inner] |= GOES_RIGHT;
        }
        return;
    }
}

/* The jumps that were taken most get the lanes. */
static struct arrow_cells *draw_arrows(struct assembly_lister *l) {
    struct arrow_cells *cells = xcalloc(l->p->rows.count, sizeof *cells);
    VEC(struct code_arrow) arrows = {0};
    for (size_t i = 0; i < l->code.rows.count; i++) {
        const struct code_row *row = &l->code.rows.items[i];
        uint32_t from, to;
        if (row->target && row->taken && !row->call_count &&
            table_find(&l->rows_by_address, &row->address, &from) &&
            table_find(&l->rows_by_address, &row->target, &to))
            VEC_PUSH(&arrows, (struct code_arrow){
                                  (uint32_t)*table_values(&l->rows_by_address, from),
                                  (uint32_t)*table_values(&l->rows_by_address, to), row->taken});
    }
    VEC_SORT(&arrows, compare_by_use);
    for (size_t i = 0; i < arrows.count; i++) {
        draw_arrow(cells, &arrows.items[i]);
        cells[arrows.items[i].to].is_target = true;
    }
    VEC_FREE(&arrows);
    return cells;
}

static void add_arrows(struct assembly_lister *l) {
    static const char *const pieces[2][8] = {{" ", "|", "|", "|", "-", "`", ",", "+"},
                                             {" ", "│", "│", "│", "─", "└", "┌", "┼"}};
    struct arrow_cells *cells = draw_arrows(l);
    bool unicode = l->e->terminal.unicode;
    size_t used = 0;
    for (size_t row = 0; row < l->p->rows.count; row++)
        for (size_t lane = used; lane < LANES; lane++)
            used = cells[row].lanes[lane] ? lane + 1 : used;
    struct buffer b = {0};
    for (size_t row = 0; used && row < l->p->rows.count; row++) {
        const char **lead = &l->p->rows.items[row].lead;
        b.count = 0;
        for (size_t lane = used; lane--;)
            buffer_puts(&b, pieces[unicode][cells[row].lanes[lane]]);
        buffer_puts(&b,
                    cells[row].is_target ? ">" : pieces[unicode][*cells[row].lanes & GOES_RIGHT]);
        *lead = arena_printf(&l->p->arena, "%s %s", buffer_text(&b), *lead ? *lead : "");
    }
    buffer_free(&b);
    free(cells);
}

/* An inlined function is shown in the function that the user came from, if it is in there. */
static uint32_t choose_holder(struct explorer *e) {
    index_list holders = view_code_holders(e->view, e->here.function);
    uint32_t holder = holders.count ? *holders.items : e->here.function;
    for (size_t i = 0; explorer_function(e, e->here.function)->inlined && i < holders.count; i++)
        holder = holders.items[i] == e->here.outer ? e->here.outer : holder;
    VEC_FREE(&holders);
    return holder;
}

static void fill_code(struct explorer *e, struct pane *p) {
    struct assembly_lister l = {e, p, view_code(e->view, choose_holder(e), e->options->machine),
                                table_make(sizeof(uint64_t), 1)};
    bool compares = p->is_compared;
    p->is_compared = false;
    add_rows(&l);
    add_arrows(&l);
    figures_entitle(e, p, l.code.function);
    p->margin_heading = "address";
    p->text_heading = "instruction";
    p->note_heading = "taken";
    p->hides_zeros = true;
    if (!view_has_code(e->view))
        p->remark = "This profile has no costs by instruction; 'arcprof run' records them.";
    else if (!l.code.rows.count)
        p->remark = "None of its code ran in this part of the profile.";
    else if (l.code.missing)
        p->remark = arena_strdup(&p->arena, l.code.missing);
    else if (compares)
        p->remark = "Machine code is not compared: these are the new profile's costs.";
    code_free(&l.code);
    table_free(&l.rows_by_address);
}

static void enter_code(struct explorer *e, const struct pane_row *row) {
    const struct pane *p = &e->pane;
    const struct pane_row *call =
        row->margin && row + 1 < p->rows.items + p->rows.count ? row + 1 : row;
    struct bookmark to = explorer_mark(e);
    to.cursor = row->link;
    if (call->kind == TEXT_NAME)
        explorer_go(e, explorer_aim(e, SCREEN_CODE, call));
    else if (row->link && pane_find(p, row->link) != NO_PANE_ROW)
        explorer_go(e, to);
    else if (row->link)
        explorer_say(e, "The target of this jump has no cost, so it is not listed.");
    else if (row->function != NO_FUNCTION)
        explorer_go(e, explorer_aim(e, SCREEN_SOURCE, row));
}

const struct screen_kind code_screen = {
    "Asm", "Enter follow a jump or call  Left back  a source  H hottest", fill_code, enter_code,
    .is_of_function = true};
