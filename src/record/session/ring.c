#include "record/session/ring.h"

#include "record/session/session_file.h"

#include <string.h>

void ring_answer(struct ring *ring) {
    ring->shared->reply = ring->reply;
    atomic_store(&ring->shared->tail, ring->position);
    futex_signal(&ring->shared->progress);
}

/* Copies the record at `position`, if there is a sound one that ends by `end`. */
static const struct record *copy_record(const struct ring *ring, uint64_t position, uint64_t end,
                                        struct buffer *copy) {
    const uint8_t *start = ring->shared->ring + position % RING_SIZE;
    struct record header;
    memcpy(&header, start, sizeof header);
    if (header.type >= RECORD_TYPES || header.size < sizeof header || header.size % 8 ||
        header.size > MIN(RING_SIZE - position % RING_SIZE, end - position))
        return NULL;
    size_t size = record_checked_size(&header);
    VEC_RESERVE(copy, size);
    struct record *record = memcpy(copy->items, start, size);
    *record = header;
    return record_check(record, record + 1, position) == header.check ? record : NULL;
}

/* Where the sound records end. */
static uint64_t find_head(const struct ring *ring) {
    struct buffer copy = {0};
    uint64_t head = ring->head;
    for (const struct record *record;
         (record = copy_record(ring, head, ring->position + RING_SIZE, &copy));)
        head += record->size;
    buffer_free(&copy);
    return head;
}

void ring_refresh(struct ring *ring) {
    struct process_block *shared = ring->shared;
    uint64_t head = number_decode(atomic_load(&shared->head));
    bool is_head = head >= ring->head && head <= ring->position + RING_SIZE && head % 8 == 0;
    ring->head = is_head ? head : find_head(ring);
    ring->lacks_head = !is_head;
    shared->passes_without_head += !is_head;
    uint32_t instrument = shared->instrument; /* a new block has none yet */
    bool is_instrument = instrument == INSTRUMENT_ON || instrument == INSTRUMENT_OFF || !ring->head;
    ring->was_written_over |= !is_head || !is_instrument;
}

const struct record *ring_read(struct ring *ring, struct buffer *copy) {
    for (; ring->position < ring->head; ring->position += 8) {
        const struct record *record = copy_record(ring, ring->position, ring->head, copy);
        if (record) {
            ring->position += record->size;
            return record;
        }
        ring->has_lost_records = true;
        ring->reply = (struct reply){0}; /* it may have been a request */
    }
    return NULL;
}
