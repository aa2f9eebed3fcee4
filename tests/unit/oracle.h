/* Random call stacks, with recursion, clones, cold parts and inlining, and the profile that some
 * way of recording would make of them. The stacks are the oracle for every figure. */
#pragma once

#include "model/profile.h"

enum { FUNCTIONS = 7, INLINED = 3, NAMES = FUNCTIONS + INLINED, STACKS = 12, MOST_DEPTH = 6 };

enum knowledge {
    KNOWS_LINES,     /* whole stacks by line */
    KNOWS_FUNCTIONS, /* stacks by function, with direct recursion folded, as a plain run has them */
    KNOWS_SOME,      /* the same, but some calls got no context */
    KNOWS_DEPTHS,    /* arcs and recursion levels */
    KNOWS_ARCS,
    KNOWLEDGE_COUNT
};

/* A source function, named "fN", at one of its lines. */
struct oracle_step {
    int name;
    uint32_t line;
};

struct oracle_stack {
    struct oracle_step steps[3 * MOST_DEPTH];
    size_t count;
    int64_t cost; /* a test that filters the stack away sets it to 0 */
    struct self_key key;
};

struct oracle {
    struct profile p;
    enum knowledge knowledge;
    struct oracle_stack stacks[STACKS];
    uint64_t random;
};

/* Odd seeds recurse. The caller frees the profile. */
void oracle_make(struct oracle *o, uint64_t seed, enum knowledge knowledge);
uint32_t oracle_random(struct oracle *o, uint32_t sides);
bool oracle_is_library(int name);
