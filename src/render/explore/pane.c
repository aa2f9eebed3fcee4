#include "render/explore/pane.h"

uint32_t pane_add(struct pane *p, struct pane_row row) {
    VEC_PUSH(&p->rows, row);
    return (uint32_t)p->rows.count - 1;
}

uint32_t pane_add_text(struct pane *p, enum tone tone, const char *text) {
    return pane_add(p, (struct pane_row){.id = row_id(p->rows.count, 1),
                                         .function = NO_FUNCTION,
                                         .text = text,
                                         .tone = tone});
}

void pane_free(struct pane *p) {
    VEC_FREE(&p->rows);
    VEC_FREE(&p->shown);
    arena_free(&p->arena);
    *p = (struct pane){0};
}

const struct pane_row *pane_current(const struct pane *p) {
    return p->shown.count ? &p->rows.items[p->shown.items[p->cursor]] : NULL;
}

uint32_t pane_find(const struct pane *p, uint64_t id) {
    for (uint32_t row = 0; row < p->rows.count; row++)
        if (p->rows.items[row].id == id)
            return row;
    return NO_PANE_ROW;
}

struct table pane_make_folds(void) {
    return table_make(sizeof(uint64_t), 1);
}

bool pane_can_fold(const struct pane *p, uint32_t row) {
    return row + 1 < p->rows.count && p->rows.items[row + 1].parent == row + 1;
}

bool pane_is_folded(const struct pane *p, struct table *folds, uint32_t row) {
    uint32_t choice;
    return pane_can_fold(p, row) &&
           (table_find(folds, &p->rows.items[row].id, &choice) ? *table_values(folds, choice)
                                                               : p->rows.items[row].starts_folded);
}

void pane_fold(const struct pane *p, struct table *folds, uint32_t row, bool is_folded) {
    if (!pane_can_fold(p, row))
        return;
    uint32_t choice = table_intern(folds, &p->rows.items[row].id);
    *table_values(folds, choice) = is_folded;
}

uint32_t pane_end_of(const struct pane *p, uint32_t row) {
    uint32_t end = row + 1;
    while (end < p->rows.count && p->rows.items[end].parent > row)
        end++;
    return end;
}

void pane_go_to(struct pane *p, struct table *folds, uint32_t row) {
    p->shown.count = p->cursor = 0;
    if (row >= p->rows.count)
        return;
    for (uint32_t above = p->rows.items[row].parent; above; above = p->rows.items[above - 1].parent)
        if (pane_is_folded(p, folds, above - 1))
            pane_fold(p, folds, above - 1, false);
    for (uint32_t at = 0; at < p->rows.count;) {
        p->cursor = at == row ? p->shown.count : p->cursor;
        VEC_PUSH(&p->shown, at);
        at = pane_is_folded(p, folds, at) ? pane_end_of(p, at) : at + 1;
    }
}

void pane_scroll(struct pane *p, size_t height) {
    size_t around = height / 6;
    if (!p->top && p->cursor < height)
        return;
    if (p->cursor < p->top + around)
        p->top = p->cursor - MIN(p->cursor, around);
    else if (p->cursor + around >= p->top + height)
        p->top = p->cursor + around + 1 - height;
    p->top = MIN(p->top, p->shown.count - MIN(p->shown.count, height));
}
