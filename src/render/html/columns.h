/* The page's tables, which are written by column because that packs better. Every row puts the same
 * cells in the same order. All zero is an empty table. web/src/data/columns.ts reads them. */
#pragma once

#include "render/json/json.h"
#include "views/source/loops.h"

struct columns {
    VEC(const char *) names;
    VEC(double) cells; /* by row; a browser has no more exact kind of number */
    uint32_t count;    /* of the rows that have ended */
};

void columns_put(struct columns *table, const char *name, double value);
/* Puts the costs in NEW and, in a comparison, those in OLD and their change. */
void columns_put_costs(struct columns *table, const struct view *v, const struct costs *in);
/* Puts the costs in NEW alone. */
void columns_put_new_costs(struct columns *table, const struct costs *costs);
void columns_put_per_call(struct columns *table, enum side side, struct per_call mean);
/* The miss rates of a function, or of NO_FUNCTION, on each side, numbered as NEW has them. */
void columns_put_rates(struct columns *table, struct view *v, uint32_t function);
/* Returns the row's number. */
uint32_t columns_end_row(struct columns *table);
/* Changes a cell of a row that has ended. */
void columns_set(struct columns *table, uint32_t row, const char *name, double value);

/* Writes the table as a member of the open object, and frees it. */
void columns_finish(struct columns *table, struct json *json, const char *key);

typedef VEC(struct loop_mark) loop_mark_list;

/* Puts the cell "loop": the mark's number in `marks` from 1, or 0 if it has no loop. */
void columns_put_loop(struct columns *table, loop_mark_list *marks, struct loop_mark mark);
/* Writes their texts as the member "loopTexts", and frees the list. */
void columns_finish_loops(loop_mark_list *marks, struct json *json);
