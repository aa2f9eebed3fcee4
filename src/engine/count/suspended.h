/* The frames of stacks that no thread is on, by the addresses that those stacks take up. */
#pragma once

#include "engine/count/calls.h"

struct suspended {
    struct suspended *lower, *higher; /* a treap */
    uint64_t low, high;
    size_t count;
    struct saved_frame frames[]; /* the root first */
};

struct suspended *suspended_create(size_t count);
/* Takes it over, and drops the stacks that it overlaps, whose memory has been used again. */
void suspended_add(struct suspended *stack);
struct suspended *suspended_find(uint64_t sp);
/* Takes it out of the set. The caller frees it. */
void suspended_remove(struct suspended *stack);
void suspended_free(struct suspended *stack);
