/* The figures of a pane's rows as text: in columns, and in words. */
#pragma once

#include "render/explore/explorer.h"

enum { MOST_FIGURE_COLUMNS = 8 };

/* The columns that a pane has figures for, and room for. */
struct figure_columns {
    const struct figure_column *columns[MOST_FIGURE_COLUMNS];
    size_t widths[MOST_FIGURE_COLUMNS];
    size_t count;
};

struct figure_columns figures_choose(const struct explorer *e, size_t width);
/* With a NULL row, the headings. */
void figures_put(const struct explorer *e, const struct figure_columns *columns,
                 const struct pane_row *row, struct styled_line *line);

/* These append. */

/* "self 1,234, inclusive 5,678, 2 calls of 2,839", with the old figures too in a comparison. */
void figures_describe(const struct explorer *e, const struct pane_row *row, struct buffer *b);
/* "12.34%", or in a comparison the change, "+1.00%". */
void figures_append_share(const struct explorer *e, struct figure old, struct figure current,
                          struct buffer *b);
/* "1,234 instructions", or "1,000 -> 1,100 instructions (+10.00%)". */
void figures_append_total(const struct explorer *e, const struct view *v, struct buffer *b);

/* "3 calls to " or "inlined ", for the row of a call. */
const char *figures_call_lead(const struct explorer *e, uint32_t callee,
                              const struct costs in[SIDES], struct arena *arena);
/* Gives a pane a function's name, file and costs as its title. */
void figures_entitle(struct explorer *e, struct pane *p, uint32_t function);
bool figures_has_estimate(const struct pane_row *row);
