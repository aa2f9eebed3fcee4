#include "record/session/warm_starts.h"

enum {
    STARTS_BEFORE_SAVING = 2, /* most programs run only once */
    MAX_SAVED_BYTES = 512 << 20,
};

struct saved_code {
    uint64_t block, size;
    struct code *code; /* NULL until it is written */
    unsigned references;
};

struct program_starts {
    uint64_t count;
    struct saved_code *latest;
    bool is_being_saved;
};

void warm_starts_init(struct warm_starts *w, const struct session_file *file) {
    *w =
        (struct warm_starts){.file = file, .programs = table_make(sizeof(struct file_identity), 0)};
}

static struct saved_code *hold(struct saved_code *saved) {
    if (saved)
        saved->references++;
    return saved;
}

static void let_go(struct warm_starts *w, struct saved_code **reference) {
    struct saved_code *saved = *reference;
    *reference = NULL;
    if (!saved || --saved->references)
        return;
    session_punch(w->file, saved->block);
    w->bytes -= saved->size;
    code_release(saved->code);
    free(saved);
}

void warm_starts_free(struct warm_starts *w) {
    for (size_t i = 0; i < w->all.count; i++)
        let_go(w, &w->all.items[i].latest);
    VEC_FREE(&w->all);
    table_free(&w->programs);
}

static struct program_starts *starts_of(const struct warm_starts *w, const struct warmth *image) {
    return &w->all.items[image->program_plus_one - 1];
}

struct warmth warm_starts_prepare(struct warm_starts *w, const struct file_identity *program,
                                  struct process_block *block) {
    struct warmth image = {.program_plus_one = table_intern(&w->programs, program) + 1};
    if (image.program_plus_one > w->all.count)
        VEC_PUSH(&w->all, (struct program_starts){0});
    starts_of(w, &image)->count++;
    warm_starts_hand_over(w, &image, block);
    block->is_being_saved = starts_of(w, &image)->is_being_saved;
    block->may_offer = true;
    return image;
}

void warm_starts_hand_over(struct warm_starts *w, struct warmth *image,
                           struct process_block *block) {
    if (image->taken || !image->program_plus_one)
        return;
    image->taken = hold(starts_of(w, image)->latest);
    block->saved_block = image->taken ? image->taken->block : 0;
}

struct warmth warm_starts_fork(const struct warmth *parent) {
    return (struct warmth){.taken = hold(parent->taken)};
}

struct code *warm_starts_begin(struct warm_starts *w, struct warmth *image, bool is_warm) {
    if (is_warm)
        return image->taken ? code_fork(image->taken->code) : NULL;
    let_go(w, &image->taken);
    return code_new();
}

uint64_t warm_starts_weigh_offer(struct warm_starts *w, struct warmth *image, uint64_t size) {
    if (!image->program_plus_one)
        return 0;
    struct program_starts *starts = starts_of(w, image);
    if (starts->count < STARTS_BEFORE_SAVING || starts->is_being_saved ||
        starts->latest != image->taken || size > MAX_SAVED_BYTES - w->bytes)
        return 0;
    starts->is_being_saved = true;
    w->bytes += size;
    image->saving = xmalloc(sizeof *image->saving);
    *image->saving = (struct saved_code){session_take_block(w->file), size, NULL, 1};
    return image->saving->block;
}

bool warm_starts_note_saved(struct warm_starts *w, struct warmth *image, struct code *code) {
    if (!image->saving)
        return false;
    struct program_starts *starts = starts_of(w, image);
    let_go(w, &starts->latest);
    starts->latest = image->saving;
    starts->latest->code =
        code_fork(code); /* as it is now: an exec may fail, and the image go on */
    starts->is_being_saved = false;
    image->saving = NULL;
    return true;
}

void warm_starts_leave(struct warm_starts *w, struct warmth *image) {
    if (image->saving)
        starts_of(w, image)->is_being_saved = false;
    let_go(w, &image->saving);
    let_go(w, &image->taken);
}
