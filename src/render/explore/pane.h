/* What a screen shows: rows that may fold, with a cursor. Each screen fills one from the views, and
 * moving, folding, searching and drawing are then the same for all. */
#pragma once

#include "render/page.h"
#include "views/view.h"

#define NO_PANE_ROW UINT32_MAX

/* An id from another, or from a small number that stands for a kind of row. In effect never 0. */
static inline uint64_t row_id(uint64_t outer, uint64_t word) {
    return hash_mix(hash_mix(outer, UINT64_MAX), word);
}

enum text_kind { TEXT_PLAIN, TEXT_NAME, TEXT_SOURCE /* the text is that of the row's line */ };
enum {
    HAS_SELF = 1,
    HAS_INCLUSIVE = 2,
    HAS_COSTS = HAS_SELF | HAS_INCLUSIVE,
    HAS_CALLS = 4,
    HAS_INLINING = 8, /* which is said in place of the calls */
};

/* Every text may be NULL, and none need be printable. */
struct pane_row {
    uint64_t id;     /* the same under another query, so that the cursor and the folds stay */
    uint32_t parent; /* the row that it folds into, plus one; that row's descendants follow it */
    uint32_t indent;
    bool starts_folded;

    uint32_t function; /* that keys act on, or NO_FUNCTION */
    enum side side;
    struct source_line at; /* a line of that function, if the row stands for one */
    const char *file;      /* the place to name, and to edit */
    uint32_t line;

    struct costs in[SIDES];
    unsigned has;
    struct per_call each[SIDES];

    const char *margin; /* a line number or an address */
    const char *lead;   /* before the text, and never shortened */
    const char *text;
    const char *note; /* at the right, where the pane may otherwise name the place */
    enum text_kind kind;
    enum tone tone;
    uint64_t link; /* the screen's own */
};

struct pane {
    VEC(struct pane_row) rows;
    uint32_t start;    /* the row to open on */
    const char *title; /* a name, if there is a `subtitle` */
    const char *subtitle;
    const char *remark; /* a sentence on what is wrong or lacking, or NULL */
    const char *self_heading, *inclusive_heading, *margin_heading, *text_heading, *note_heading;
    bool is_compared;  /* its figures are changes */
    bool names_places; /* in the rows without a note */
    bool hides_zeros;
    bool is_ranked_by_inclusive;
    size_t source_indent; /* that all of the outermost lines share */
    struct arena arena;

    index_list shown;   /* the rows that are not folded away */
    size_t cursor, top; /* of `shown` */
};

/* Returns the row's number. */
uint32_t pane_add(struct pane *p, struct pane_row row);
/* A row of plain text. */
uint32_t pane_add_text(struct pane *p, enum tone tone, const char *text);
void pane_free(struct pane *p);

/* The row under the cursor, or NULL if there are none. */
const struct pane_row *pane_current(const struct pane *p);
uint32_t pane_find(const struct pane *p, uint64_t id);

static inline uint32_t pane_number(const struct pane *p, const struct pane_row *row) {
    return (uint32_t)(row - p->rows.items);
}

/* `folds` holds the user's choices for all panes: by a row's id, whether it is folded. */
struct table pane_make_folds(void);
bool pane_can_fold(const struct pane *p, uint32_t row);
bool pane_is_folded(const struct pane *p, struct table *folds, uint32_t row);
/* Call pane_go_to() afterwards. */
void pane_fold(const struct pane *p, struct table *folds, uint32_t row, bool is_folded);
/* The row after the last of a row's descendants. */
uint32_t pane_end_of(const struct pane *p, uint32_t row);
/* Unfolds what hides the row, works out `shown`, and puts the cursor there. */
void pane_go_to(struct pane *p, struct table *folds, uint32_t row);
/* Sets `top`, so that the cursor is in sight with a few rows around it. */
void pane_scroll(struct pane *p, size_t height);
