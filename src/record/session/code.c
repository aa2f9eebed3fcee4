#include "record/session/code.h"

struct code *code_new(void) {
    struct code *c = xcalloc(1, sizeof *c);
    c->references = 1;
    VEC_PUSH(&c->objects, (struct loaded_object){0});
    VEC_PUSH(&c->variants, (struct variant){0});
    VEC_PUSH(&c->fragments, (struct fragment){0});
    VEC_PUSH(&c->calls, (struct call){0});
    return c;
}

struct code *code_fork(struct code *parent) {
    struct code *c = xcalloc(1, sizeof *c);
    *c = (struct code){.parent = parent,
                       .references = 1,
                       .objects.base = LAYER_END(parent->objects),
                       .variants.base = LAYER_END(parent->variants),
                       .fragments.base = LAYER_END(parent->fragments),
                       .calls.base = LAYER_END(parent->calls),
                       .steps.base = LAYER_END(parent->steps),
                       .slot_count = parent->slot_count,
                       .inherited_slots = parent->slot_count};
    parent->references++;
    return c;
}

struct code *code_recycle(struct code *old) {
    struct code *c = code_new();
    for (size_t id = 1; id < LAYER_END(old->objects); id++)
        VEC_PUSH(&c->objects, *code_object(old, id));
    for (size_t id = 1; id < LAYER_END(old->variants); id++)
        VEC_PUSH(&c->variants, *code_variant(old, id));
    code_release(old);
    return c;
}

void code_release(struct code *c) {
    while (c && --c->references == 0) {
        struct code *parent = c->parent;
        VEC_FREE(&c->objects);
        VEC_FREE(&c->variants);
        VEC_FREE(&c->fragments);
        VEC_FREE(&c->calls);
        VEC_FREE(&c->steps);
        VEC_FREE(&c->new_spots);
        arena_free(&c->arena);
        free(c);
        c = parent;
    }
}

static bool add_variant(struct code *c, const struct code_reader *reader, pid_t pid,
                        const struct record_variant *record) {
    if (record->object >= LAYER_END(c->objects))
        return false;
    struct loaded_object object = *code_object(c, record->object);
    if (!object.module)
        object.module = modules_generated(reader->modules, pid);
    struct routine routine = {.module = object.module, .address = record->address - object.bias};
    struct treatment treatment = modules_treatment(reader->modules, object.module, routine.address);
    routine.depth = MIN(record->depth, treatment.depths - 1U);
    VEC_PUSH(&c->variants,
             (struct variant){object.bias, atlas_add_routine(reader->atlas, routine), treatment});
    return true;
}

static bool has_point(const struct code *c, uint32_t fragment, uint32_t executed) {
    return fragment < LAYER_END(c->fragments) && executed <= code_fragment(c, fragment)->count;
}

static bool add_step(struct code *c, struct step step, uint32_t slots) {
    if (step.slot + (uint64_t)slots > (THREAD_SIMULATION - THREAD_SLOTS) / 8)
        return false;
    if (slots)
        c->slot_count = MAX(c->slot_count, (size_t)step.slot + slots);
    VEC_PUSH(&c->steps, step);
    return true;
}

/* The jump that takes a fragment to `target` after `executed` instructions, or 0. */
static uint32_t jump_to(const struct code *c, const struct code_reader *reader, uint32_t fragment,
                        uint32_t executed, uint64_t target) {
    if (!reader->wants_jumps || !executed || !target || code_fragment(c, fragment)->is_stub)
        return 0;
    const struct fragment *f = code_fragment(c, fragment);
    struct fragment_instruction last = fragment_instructions(f)[executed - 1];
    const struct variant *variant = code_variant(c, f->variant);
    uint32_t from = fragment_spot(f, executed - 1);
    target -= variant->bias;
    if (!(last.traits & TRAIT_JUMP) ||
        target == atlas_spot_address(reader->atlas, from) + last.length)
        return 0;
    struct atlas_jump jump = {from, atlas_add_spot(reader->atlas, variant->routine, target),
                              (last.traits & TRAIT_CONDITIONAL) != 0, 0};
    return atlas_add_jump(reader->atlas, jump);
}

static void find_spots(struct code *c, const struct code_reader *reader,
                       const struct record_fragment *record, struct fragment *f) {
    const struct variant *variant = code_variant(c, record->variant);
    uint64_t address = (f->is_stub ? record->charged_to : record->pc) - variant->bias;
    VEC_RESERVE(&c->new_spots, f->count);
    uint32_t *spots = c->new_spots.items;
    bool counts_up = true;
    for (size_t i = 0; i < f->count; i++) {
        spots[i] = atlas_add_spot(reader->atlas, variant->routine, address);
        counts_up &= spots[i] == spots[0] + i;
        address += f->is_stub ? 0 : record->instructions[i].length;
    }
    f->first_spot = spots[0];
    size_t more = reader->wants_jumps || reader->wants_traits ? sizeof *record->instructions : 0;
    if (counts_up && !more)
        return;
    uint32_t *kept = arena_alloc(&c->arena, f->count, sizeof *kept + more);
    f->spots = memcpy(kept, spots, f->count * sizeof *kept);
    memcpy(kept + f->count, record->instructions, f->count * more);
}

static bool add_fragment(struct code *c, const struct code_reader *reader,
                         const struct record_fragment *record) {
    size_t count = record->count, bytes = count * sizeof *record->instructions;
    if (offsetof(struct record_fragment, instructions) + bytes > record->header.size ||
        !record->variant || record->variant >= LAYER_END(c->variants) ||
        !has_point(c, record->parent, record->parent ? record->parent_executed : 0))
        return false;
    struct fragment f = {
        .variant = record->variant, .count = record->count, .is_stub = record->charged_to != 0};
    if (count)
        find_spots(c, reader, record, &f);
    if (record->parent) {
        f.lead = code_fragment(c, record->parent)->lead + record->parent_executed;
        f.folded_arc = code_fragment(c, record->parent)->folded_arc;
        uint32_t jump =
            jump_to(c, reader, record->parent, record->parent_executed, f.is_stub ? 0 : record->pc);
        VEC_PUSH(&c->steps, (struct step){(uint32_t)LAYER_END(c->fragments), jump, record->parent,
                                          record->parent_executed, STEP_CHILD});
    }
    VEC_PUSH(&c->fragments, f);
    return true;
}

static bool add_exit(struct code *c, const struct code_reader *reader,
                     const struct record_exit *record) {
    if (!has_point(c, record->fragment, record->executed))
        return false;
    uint32_t jump = jump_to(c, reader, record->fragment, record->executed, record->target);
    return add_step(
        c, (struct step){record->slot, jump, record->fragment, record->executed, STEP_EXIT}, 1);
}

static bool add_arc(struct code *c, const struct code_reader *reader,
                    const struct record_arc *record) {
    uint32_t executed = record->fragment ? record->executed : 0;
    if (!has_point(c, record->fragment, executed) || !record->callee ||
        MAX(record->caller, record->callee) >= LAYER_END(c->variants))
        return false;
    const struct variant *caller = code_variant(c, record->caller);
    struct atlas_arc arc = {.callee = code_variant(c, record->callee)->routine};
    if (record->caller)
        arc.site = atlas_add_spot(reader->atlas, caller->routine, record->site - caller->bias);
    struct step step = {record->slot, (uint32_t)LAYER_END(c->calls), record->fragment, executed,
                        STEP_CALL};
    VEC_PUSH(&c->calls, (struct call){atlas_add_arc(reader->atlas, arc), record->caller,
                                      record->slot, record->landing});
    return add_step(c, step, ARC_SLOT_EVENTS + reader->columns);
}

static bool add_fold(struct code *c, const struct code_reader *reader,
                     const struct record_fold *record) {
    if (!c->fragments.count || record->caller >= LAYER_END(c->variants))
        return false;
    struct fragment *f = &c->fragments.items[c->fragments.count - 1];
    if (!record->caller) {
        uint32_t id = (uint32_t)LAYER_END(c->fragments) - 1;
        VEC_PUSH(&c->steps, (struct step){0, f->folded_arc, id, 0, STEP_FOLDED});
        f->folded_arc = 0;
        return true;
    }
    const struct variant *caller = code_variant(c, record->caller);
    struct atlas_arc arc = {.callee = code_variant(c, f->variant)->routine};
    arc.site = atlas_add_spot(reader->atlas, caller->routine, record->site - caller->bias);
    f->folded_arc = atlas_add_arc(reader->atlas, arc);
    return true;
}

static bool add_cost(struct code *c, const struct record_cost *record) {
    struct step step = {record->slot, record->events, record->fragment, record->index, STEP_COST};
    return record->index < UINT16_MAX && has_point(c, record->fragment, record->index + 1) &&
           add_step(c, step, (uint32_t)__builtin_popcount(record->events));
}

bool code_add_record(struct code *c, const struct code_reader *reader, pid_t pid,
                     const struct record *record) {
    switch (record->type) {
    case RECORD_VARIANT:
        return add_variant(c, reader, pid, (const void *)record);
    case RECORD_FRAGMENT:
        return add_fragment(c, reader, (const void *)record);
    case RECORD_EXIT:
        return add_exit(c, reader, (const void *)record);
    case RECORD_ARC:
        return add_arc(c, reader, (const void *)record);
    case RECORD_FOLD:
        return add_fold(c, reader, (const void *)record);
    default:
        return add_cost(c, (const void *)record);
    }
}
