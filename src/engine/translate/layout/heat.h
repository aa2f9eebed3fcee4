/* Code is first laid out by guesses. Later the counts show which code is hot and which way its
 * branches go, and all is translated again with those ways in line; schedule.h says when. */
#pragma once

#include "engine/count/counters.h"

struct fragment;

/* The counter counts the path that ends there, and then goes on at `target` (0 if unknown). */
void heat_add_path(const struct fragment *fragment, uint32_t executed, uint64_t target,
                   counter_id counter);
/* Adds to a counter that is kept by context, as a context table is about to go. */
void heat_add_runs(uint32_t ordinal, int64_t runs);
/* Starts t->heat again if translations have been recycled since it was last called. */
void heat_notice_recycling(struct thread *t);
/* With the current translations: all of the thread's; and those in code that is hot now, and was
 * not laid out as such. */
int64_t heat_instructions_run(const struct thread *t);
int64_t heat_count_unforeseen(const struct thread *t);
/* As translations are recycled, before the counters are cleared. */
void heat_measure(const struct thread *t);

enum heat { HEAT_UNKNOWN, HEAT_GOES_ON, HEAT_JUMPS };
/* What the instruction mostly did, if it ran often. */
enum heat heat_at(uint64_t pc);
/* Whether it ran so often that more code for it pays. */
bool heat_is_high(uint64_t pc);
/* Where an indirect branch went on its hottest path, or 0. */
uint64_t heat_target_of(uint64_t pc);
