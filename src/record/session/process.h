/* The life of a process image, as the recorder follows it. */
#pragma once

#include "process/clock.h"
#include "record/session/recorder.h"

/* Adds an image that is awaited. NULL, with a warning about `parent`, if it cannot be reached. */
struct process *process_add(struct recorder *r, struct process *parent, uint64_t block);
/* For a child of fork or vfork, before its pid is set. */
void process_note_parent(struct process *p, const struct process *parent);
/* For the image that an exec starts in the same process. */
void process_note_predecessor(struct process *p, const struct process *old);
/* The pid as the process or its parent knows it. The first one stands. */
void process_set_pid(struct process *p, pid_t pid);
/* The pid that leads to the process in our /proc, even from another pid namespace; or 0. */
pid_t process_find_pid(const struct recorder *r, struct process *p);
/* Whether p->pid is the process for the recorder too, so that it may be sent a signal. */
bool process_is_reachable(const struct process *p);
/* An image is the one that maps its block. */
bool process_is_image(const struct recorder *r, const struct process *p, pid_t pid);
/* How a dead process ended that had no time to say, as wait() would tell; false if we cannot see.
 */
bool process_find_wait_status(const struct process *p, int *wait_status);
/* Whether an exec that is not followed has taken place. */
bool process_has_left(const struct recorder *r, const struct process *p);
void process_note_cpu_time(struct process *p);

void process_warn(struct recorder *r, struct process *p, const char *format, ...) PRINTF_LIKE(3, 4);

/* Warns, once, that the program wrote over that part of our memory in it. */
void process_note_damage(struct recorder *r, struct process *p, enum damage damage,
                         const char *part);

/* Harvests, and gives the part to the client. With `part` NULL, discards the counts instead.
 * `thread_block` is the thread that asks, or 0. */
void process_end_part(struct recorder *r, struct process *p, struct part *part,
                      uint64_t thread_block);
/* Ends the last part. */
void process_conclude(struct recorder *r, struct process *p, enum part_cause cause);
/* Frees a process that is gone, and its blocks. */
void process_free(struct recorder *r, struct process *p);
