/* Stopping every other thread at a point where its state and its counts are exact. */
#pragma once

#include "engine/runtime/thread.h"

/* The caller is between two of the program's instructions. The engine's lock is let go meanwhile,
 * so translations may have been recycled by the time this returns. */
void world_stop(struct thread *t);
/* The same for a process that is ending: it gives up on a thread that does not answer, and
 * then returns false. */
bool world_stop_for_good(struct thread *t);
void world_resume(void);
/* Whether all other threads are blocked or parked, and few enough to look at. They are then at no
 * place in translated code, and stay so while the caller keeps the lock. */
bool world_is_alone(const struct thread *t);
/* Waits while another thread has the world stopped. */
void world_park(struct thread *t);

/* Around anything that may block. The thread counts as stopped in between, and must not touch its
 * counters or frames. */
void world_leave(struct thread *t);
void world_return(struct thread *t);
/* Lets the others run for a millisecond. */
void world_sleep_a_moment(struct thread *t);

/* Brings a thread whose attention is wanted out of translated code, or out of a system call. */
void world_poke(const struct thread *t);
