/* The frames of stacks that no thread is on, by the addresses that those stacks take up. */
#pragma once

#include "engine/count/calls.h"

struct suspended {
    struct suspended *lower, *higher; /* a treap */
    uint64_t low, high;
    struct goroutine goroutine; /* if it is Go's */
    size_t count;
    struct saved_frame frames[]; /* the root first */
};

/* Takes the frames of the thread's top segment, which must have some. The caller sets the bounds.
 */
struct suspended *suspended_take_segment(struct thread *t);
/* Opens the frames of a stack that is not in the set, and frees it. */
void suspended_put_back(struct thread *t, struct suspended *stack);
/* Takes it over, and drops the stacks that it overlaps, whose memory has been used again. */
void suspended_add(struct suspended *stack);
struct suspended *suspended_find(uint64_t sp);
/* Takes it out of the set. The caller frees it. */
void suspended_remove(struct suspended *stack);
void suspended_free(struct suspended *stack);
