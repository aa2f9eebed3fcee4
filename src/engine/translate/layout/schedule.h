/* When code is laid out again: once a program has run for long enough to pay for it, and then
 * whenever other code becomes hot. The moments follow from a thread's counts alone. */
#pragma once

struct thread;

/* Asks for recycling if it is time, and sets cpu->layout_clock to when to look again. */
void schedule_check(struct thread *t);
