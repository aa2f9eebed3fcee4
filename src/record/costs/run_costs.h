/* The closed books of a run that makes one profile. So that memory follows the code that ran and
 * not the length of the run, only so many are kept apart; the rest are summed by program. */
#pragma once

#include "record/session/recorder.h"

enum {
    ARCHIVE_MAX_BOOKS = 256,
    ARCHIVE_MAX_ROWS = 750 * 1000,
    ARCHIVE_MAX_PROGRAMS = 256,
};

struct volume {
    struct unit unit; /* but for its strings */
    char *command, *trigger;
    char thread_name[sizeof((struct book *)0)->name];
    bool is_sum;
    struct ledger ledger;
    struct backlog backlog; /* of a sum */
};

struct archive {
    VEC(struct volume) volumes;
    size_t rows, sums;
    struct strings programs; /* that were met, by name */
    uint64_t summed_processes, summed_parts;
    bool has_summed_threads;
};

void archive_init(struct archive *a);
/* Once one process of a program has been summed, so are all later ones but the root. */
struct backlog *archive_backlog_for(const struct archive *a, const struct process *p);
/* Moves in the books that the part closes. */
void archive_add_part(struct archive *a, struct recorder *r, struct process *p,
                      const struct part *part);
/* Adds copies of them to the profile that is open. */
void archive_publish_part(struct recorder *r, struct process *p, const struct part *part, int rank);
/* Adds all of it to the profile that is open, with a warning on what was summed. With `empties`,
 * each ledger is freed as soon as it is in. */
void archive_publish(struct archive *a, struct recorder *r, int rank, bool empties);
