/* Costs by datum, and the cache lines that move between threads. */
#include "render/explore/explorer.h"

#include "base/text.h"
#include "views/data/sharing.h"

enum { MOST_ROWS = 2000 };

/* Makes a row lead to a line of source. */
static void link_row(const struct explorer *e, struct pane_row *row, const struct code_line *line) {
    row->function = line->name ? line->function : NO_FUNCTION;
    row->side = NEW;
    row->at = line->at;
    explorer_place_row(e, row, NEW, line->at);
}

static void add_detail(struct explorer *e, struct pane *p, uint32_t parent, const char *text,
                       const struct code_line *line) {
    struct pane_row row = {row_id(p->rows.items[parent].id, p->rows.count - parent), parent + 1, 2,
                           .function = NO_FUNCTION, .text = text};
    if (line)
        link_row(e, &row, line);
    pane_add(p, row);
}

static void add_datum(struct explorer *e, struct pane *p, const struct datum_row *datum) {
    struct pane_row row = {row_id(SCREEN_DATA, datum->id),
                           .starts_folded = p->rows.count > 0,
                           .margin = arena_printf(&p->arena, "%.2f%%", datum->percent),
                           .lead = arena_printf(&p->arena, "%-8s", datum->kind),
                           .text = datum->name,
                           .kind = TEXT_NAME};
    link_row(e, &row, &datum->missed_at);
    uint32_t number = pane_add(p, row);
    for (int event = 0; event < DATA_EVENTS; event += 2)
        add_detail(e, p, number,
                   arena_printf(&p->arena, "%s %s, %s %s", text_grouped(datum->self[event]).text,
                                data_event_names[event], text_grouped(datum->self[event + 1]).text,
                                data_event_names[event + 1]),
                   NULL);
    if (datum->missed_at.name)
        add_detail(e, p, number,
                   arena_printf(&p->arena, "missed most in %s", datum->missed_at.name),
                   &datum->missed_at);
    const char *callers = view_datum_callers(e->view, datum->id);
    if (datum->made_at.name)
        add_detail(e, p, number,
                   arena_printf(&p->arena, "allocated in %s%s%s", datum->made_at.name,
                                *callers ? " < " : "", callers),
                   &datum->made_at);
}

static void fill_data(struct explorer *e, struct pane *p) {
    p->title = "Data";
    if (!subject_has_data(e->subject)) {
        p->remark = "This profile has no costs by datum; 'arcprof run --data' records them.";
        return;
    }
    struct data_table table = view_data(e->view, SORT_SELF, 0, MOST_ROWS);
    for (size_t i = 0; i < table.rows.count; i++)
        add_datum(e, p, &table.rows.items[i]);
    if (table.other_count)
        pane_add_text(p, TONE_DIM,
                      arena_printf(&p->arena, "%zu others, with %.2f%%", table.other_count,
                                   table.other_percent));
    p->title = arena_printf(&p->arena, "Data by %s%s", table.ranked_by,
                            subject_is_comparison(e->subject) ? ", in the new profile" : "");
    p->remark = table.caveat;
    p->text_heading = "kind    datum";
    p->note_heading = "missed most at";
    p->names_places = true;
    VEC_FREE(&table.rows);
}

static void add_shared(struct explorer *e, struct pane *p, const struct shared_row *shared) {
    struct pane_row row = {row_id(SCREEN_SHARING, p->rows.count),
                           .starts_folded = p->rows.count > 0, .function = NO_FUNCTION,
                           .tone = TONE_BOLD,
                           .text = arena_printf(&p->arena, "%s: %s", shared->name,
                                                shared_row_text(shared, &p->arena))};
    uint32_t number = pane_add(p, row);
    for (const struct shared_use *use = shared->uses; use < shared->uses + shared->use_count; use++)
        add_detail(e, p, number,
                   arena_printf(&p->arena, "~%s  thread %u %s %u B at %s of %s",
                                text_grouped(use->moves).text, use->thread,
                                use->is_write ? "writes" : "reads", use->size, use->offset_text,
                                use->datum),
                   &use->line);
}

static void fill_sharing(struct explorer *e, struct pane *p) {
    p->title = "Cache lines that move between threads";
    if (!subject_has_sharing(e->subject)) {
        p->remark = "Sharing was not looked for; 'arcprof run --sharing' does that.";
        return;
    }
    struct sharing_table table = view_sharing(e->view, 0, MOST_ROWS);
    for (size_t i = 0; i < table.rows.count; i++)
        add_shared(e, p, &table.rows.items[i]);
    if (table.other_count)
        pane_add_text(p, TONE_DIM,
                      arena_printf(&p->arena, "%zu others, with %.2f%%", table.other_count,
                                   table.other_percent));
    if (table.remark && table.rows.count)
        pane_add_text(p, TONE_YELLOW, arena_strdup(&p->arena, table.remark));
    p->remark = table.rows.count ? SHARING_CAVEAT : arena_printf(&p->arena, "%s", table.remark);
    p->names_places = true;
    sharing_table_free(&table);
}

const struct screen_kind data_screen = {"Data", "Enter unfold or source  S sharing  q close",
                                        fill_data, .enter = explorer_show_source};
const struct screen_kind sharing_screen = {"Sharing", "Enter unfold or source  D data  q close",
                                           fill_sharing, .enter = explorer_show_source};
