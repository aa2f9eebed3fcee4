/* Random call stacks, with recursion, clones, cold parts and inlining, and the profile that some
 * way of recording would make of them. The stacks are the oracle for every figure. */
#pragma once

#include "model/profile.h"

/* Names below FUNCTIONS are real functions, and the rest are always inlined. */
enum { FUNCTIONS = 7, INLINED = 3, NAMES = FUNCTIONS + INLINED, STACKS = 12, MOST_DEPTH = 6 };

/* How much of the true stacks the profile holds, from the most to the least. */
enum knowledge {
    KNOWS_LINES,     /* whole stacks by line */
    KNOWS_FUNCTIONS, /* stacks by function, with direct recursion folded, as a plain run has them */
    KNOWS_SOME,      /* the same, but some calls got no context */
    KNOWS_DEPTHS,    /* arcs and recursion levels */
    KNOWS_ARCS,      /* arcs alone */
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
/* The seed's next number, which is less than `limit`. */
uint32_t oracle_random(struct oracle *o, uint32_t limit);
/* Whether the function "fN" lies in a system header, and so is not the user's code. */
bool oracle_is_library(int name);
