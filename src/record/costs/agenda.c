#include "record/costs/agenda.h"

struct owners {
    size_t first, count; /* in the agenda's `owners` */
    bool is_listed;
};

struct agenda agenda_make(const struct snapshot *s, const struct code *code, size_t call_width) {
    return (struct agenda){
        .s = s,
        .call_width = call_width,
        .child_steps = xcalloc(LAYER_END(code->fragments), sizeof(uint32_t)),
        .owners_by_variant = xcalloc(LAYER_END(code->variants), sizeof(struct owners)),
    };
}

void agenda_free(struct agenda *a) {
    free(a->child_steps);
    free(a->owners_by_variant);
    VEC_FREE(&a->owners);
    VEC_FREE(&a->due);
}

static size_t slots_of(const struct agenda *a, const struct step *step) {
    if (step->kind == STEP_COST)
        return (size_t)__builtin_popcount(step->detail);
    return step->kind == STEP_CALL ? a->call_width : step->kind == STEP_EXIT;
}

static struct owners list_owners(struct agenda *a, const struct bank *bank) {
    size_t first = a->owners.count;
    for (uint32_t i = 0; i < bank->step_count; i++) {
        const struct step *step = &bank->steps[i];
        if (step->kind == STEP_CHILD)
            a->child_steps[step->slot] = i;
        for (size_t slot = step->slot; slot < step->slot + slots_of(a, step); slot++) {
            while (a->owners.count <= first + slot)
                VEC_PUSH(&a->owners, 0);
            a->owners.items[first + slot] = i + 1;
        }
    }
    return (struct owners){first, a->owners.count - first, true};
}

static void make_due(struct agenda *a, size_t step) {
    a->due.items[step / 64] |= (uint64_t)1 << step % 64;
}

void agenda_open(struct agenda *a, const struct bank *bank) {
    a->due.count = 0;
    if (!bank->step_count)
        return;
    while (64 * a->due.count < bank->step_count)
        VEC_PUSH(&a->due, 0);
    struct owners *owners = &a->owners_by_variant[bank->node->variant];
    if (!owners->is_listed)
        *owners = list_owners(a, bank);
    for (uint32_t chunk = 0; chunk < CONTEXT_CHUNKS; chunk++) {
        size_t at = bank->node->chunks[chunk], slot = chunk_first_slot(chunk);
        size_t end = at ? MIN(chunk_first_slot(chunk + 1), owners->count) : 0;
        for (; slot < end && at < a->s->slots.count; slot++, at++)
            if (a->s->slots.items[at] && a->owners.items[owners->first + slot])
                make_due(a, a->owners.items[owners->first + slot] - 1);
    }
}

size_t agenda_take(struct agenda *a) {
    while (a->due.count && !a->due.items[a->due.count - 1])
        a->due.count--;
    if (!a->due.count)
        return NO_STEP;
    uint64_t *word = &a->due.items[a->due.count - 1];
    size_t bit = 63 - (size_t)__builtin_clzll(*word);
    *word &= ~((uint64_t)1 << bit);
    return 64 * (a->due.count - 1) + bit;
}

void agenda_add_child(struct agenda *a, uint32_t fragment) {
    make_due(a, a->child_steps[fragment]);
}
