/* The recorder's end of a process's ring. It believes nothing that the engine can write: it keeps
 * its own position, and hands out copies of those records whose check words are right. */
#pragma once

#include "base/buffer.h"
#include "protocol/records.h"

/* All zero but for `shared` is a ring that was never read. */
struct ring {
    struct process_block *shared;
    uint64_t position;  /* after the last record that was handed out */
    uint64_t head;      /* as far as the engine is known to have written */
    struct reply reply; /* to the last request */

    bool was_written_over; /* outside its records */
    bool lacks_head;       /* just now, so there may be records after the sound ones */
    bool has_lost_records;
};

/* Looks how far the engine has written. */
void ring_refresh(struct ring *ring);
/* The next record up to there, in `copy`; or NULL. Damaged records are passed over. */
const struct record *ring_read(struct ring *ring, struct buffer *copy);
/* Lets the engine use the room of all that was read, and gives it `reply`. */
void ring_answer(struct ring *ring);
