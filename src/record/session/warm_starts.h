/* Which images save their translations, and which start with them; see engine/warm_start.h. */
#pragma once

#include "record/session/code.h"

struct saved_code;

struct warm_starts {
    const struct session_file *file;
    struct table programs; /* a file_identity: its position in `all` */
    VEC(struct program_starts) all;
    uint64_t bytes; /* in all that is saved */
};

/* An image's part in it. All zero is an image that has none. */
struct warmth {
    uint32_t program_plus_one;
    struct saved_code *taken;  /* it maps that block, or is about to */
    struct saved_code *saving; /* it is writing that one */
};

void warm_starts_init(struct warm_starts *w, const struct session_file *file);
/* Once every image has left. */
void warm_starts_free(struct warm_starts *w);

/* For an image that an exec of this file is about to start. */
struct warmth warm_starts_prepare(struct warm_starts *w, const struct file_identity *program,
                                  struct process_block *block);
/* For an image that has not started yet: gives it the latest translations, unless it has some. */
void warm_starts_hand_over(struct warm_starts *w, struct warmth *image,
                           struct process_block *block);
struct warmth warm_starts_fork(const struct warmth *parent);
/* The code that the image starts with. NULL if it claims to be warm and cannot be. */
struct code *warm_starts_begin(struct warm_starts *w, struct warmth *image, bool is_warm);
/* The block to save into, or 0. */
uint64_t warm_starts_weigh_offer(struct warm_starts *w, struct warmth *image, uint64_t size);
/* False if nothing was being saved. */
bool warm_starts_note_saved(struct warm_starts *w, struct warmth *image, struct code *code);
/* Once the image is gone. */
void warm_starts_leave(struct warm_starts *w, struct warmth *image);
