/* Gives a profile a new tree of contexts. The caller says where each old context goes, and the self
 * costs and arcs are then changed by just as much as the stacks were, so that all still agree. */
#pragma once

#include "model/profile.h"

enum fate {
    FATE_KEPT,     /* it stays a call of the same function */
    FATE_LEAF,     /* the same, but it takes in all that it calls */
    FATE_RENAMED,  /* it becomes a leaf of another function */
    FATE_ABSORBED, /* its cost becomes the self cost of a leaf, and its calls go */
};

/* The last is of all its work, with that of its calls. */
enum { SHARE_OF_SELF, SHARE_OF_CALLS, SHARE_OF_WORK, SHARE_KINDS };

/* The shares of one context's moves add up to 1. */
struct move {
    context_id to;
    double shares[SHARE_KINDS];
};

struct destiny {
    uint32_t first_move, move_count; /* with none, the context must have no cost */
    enum fate fate;
    bool waits; /* its own cost goes to the events for spinning; only a leaf or what it absorbs */
};

struct regraft {
    struct profile *p;
    struct table contexts;     /* the new tree */
    struct destiny *destinies; /* by old context */
    VEC(struct move) moves;
};

/* `p` has stacks, and stays as it is until regraft_finish(). */
void regraft_begin(struct regraft *g, struct profile *p);
/* Finds or makes a context of the new tree. It fills in the site's function. */
context_id regraft_context(struct regraft *g, context_id parent, struct place site, func_id func);
/* The same, but 0 if it is not there yet. */
context_id regraft_find(struct regraft *g, context_id parent, struct place site, func_id func);
/* The moves of one old context must be added one after another. */
void regraft_add_move(struct regraft *g, context_id old, struct move move);
/* Rewrites the profile, whose contexts then have the new ids, and frees `g`. */
void regraft_finish(struct regraft *g);

static inline struct move move_all(context_id to) {
    return (struct move){to, {1, 1, 1}};
}

static inline const struct context *regraft_at(const struct regraft *g, context_id id) {
    return table_key(&g->contexts, id.index);
}

static inline const struct move *regraft_moves(const struct regraft *g, context_id old) {
    return g->moves.items + g->destinies[old.index].first_move;
}
