/* One probe for a run of accesses to a stack frame; see simulate/stack_slots.h. */
#include "engine/arch/x86/simulate/group.h"

#include "engine/arch/x86/cpu_features.h"
#include "engine/simulate/stack_slots.h"

enum { MAX_FRAME_DISTANCE = 1 << 16 };

/* Accesses that lie within so many bytes have their lines in different sets, so one stamp does for
 * all. */
static int32_t longest_run(void) {
    struct cache_geometry d1 = engine.config.d1;
    return (int32_t)MIN(d1.size / d1.ways - d1.line, SLOT_REACH);
}

bool uses_stack_slots(void) {
    struct cache_geometry d1 = engine.config.d1;
    return !simulates(EVENTS_OF_LINES) && cache_is_hinted(d1) && d1.line >= SLOT &&
           longest_run() >= (int32_t)d1.line;
}

/* A wrong guess costs only time. */
static bool seems_frame_pointer(const struct writer *w, const struct instruction *in) {
    const uint64_t *gpr = w->thread->registers.gpr;
    return in->base == RBP && in->displacement < 0 && gpr[RBP] - gpr[RSP] < MAX_FRAME_DISTANCE;
}

/* NO_GPR if the access is not at a fixed place in a frame. */
static enum gpr base_of(const struct writer *w, const struct instruction *in,
                        const struct access *access) {
    if (access->segment || in->has_67)
        return NO_GPR;
    if (access->place == PLACE_REGISTER)
        return access->base == RSP ? RSP : NO_GPR;
    bool is_fixed = access->place == PLACE_OPERAND && in->index == NO_GPR;
    return is_fixed && (in->base == RSP || seems_frame_pointer(w, in)) ? in->base : NO_GPR;
}

bool frame_run_add(struct probe_group *g, const struct instruction *in, const struct access *access,
                   uint32_t order) {
    struct frame_run *run = &g->run;
    enum gpr base = base_of(g->w, in, access);
    int64_t low = access->offset + (access->place == PLACE_OPERAND ? in->displacement : 0) +
                  (base == RSP ? g->sp_offset : 0);
    int64_t high = low + access->size;
    if (base == NO_GPR || !uses_stack_slots() || !stack_slots_pay() || low < -SLOT_REACH ||
        high > SLOT_REACH || access->size > engine.config.d1.line ||
        (access->is_write && simulates(EVENTS_WRITE_BACKS)))
        return false;
    if (base != run->base || run->count == MAX_FRAME_RUN ||
        MAX(high, run->high) - MIN(low, run->low) > longest_run())
        emit_frame_run(g);
    if (!run->count) {
        group_hold_flags(g);
        g->probes++;
    }
    run->base = base;
    run->low = (int32_t)(run->count ? MIN(low, run->low) : low);
    run->high = (int32_t)(run->count ? MAX(high, run->high) : high);
    run->items[run->count++] = (struct frame_access){
        (int32_t)low, (uint16_t)access->size, (uint8_t)g->index, (uint8_t)order, miss_of(access)};
    return true;
}

static int32_t slot_at(int32_t offset) {
    return offset & -SLOT;
}

/* The offset of the next slot to check after this one: the furthest within a line's length, since
 * the words between the two are then in one of their lines; or else the nearest. */
static int32_t next_checked(const struct frame_run *run, int32_t checked) {
    int32_t furthest = checked, nearest = INT32_MAX,
            reach = checked + (int32_t)engine.config.d1.line;
    for (const struct frame_access *item = run->items; item < run->items + run->count; item++) {
        int32_t first = slot_at(item->offset), last = slot_at(item->offset + item->size - 1);
        if (first <= reach)
            furthest = MAX(furthest, MIN(last, reach));
        else
            nearest = MIN(nearest, first);
    }
    return furthest > checked ? furthest : nearest;
}

static struct probe_site *create_sites(const struct probe_group *g) {
    const struct frame_run *run = &g->run;
    struct probe_site *sites =
        create_site(g, SITE_HINTED, run->count * sizeof *sites, EVENT_D1MR, 0);
    const struct probe_site model = *sites;
    for (uint32_t i = 0; i < run->count; i++) {
        const struct frame_access *item = &run->items[i];
        struct probe_site *site = memcpy(&sites[i], &model, sizeof model);
        site->address = (uint64_t)(int64_t)item->offset;
        site->size = item->size;
        site->index = item->index;
        site->stamp += stamp_at(SIDE_DATA, item->index - model.index) + item->order;
        site->miss = item->miss;
        site->left_in_run = run->count - i;
        site->is_on_stack = run->base == RSP;
    }
    return sites;
}

static struct x64_mem slot_entry(struct x64_mem array, enum gpr base_in_block, int32_t offset) {
    array.base = base_in_block;
    return x64_offset(array, SLOT_REACH + offset);
}

void emit_frame_run(struct probe_group *g) {
    struct frame_run *run = &g->run;
    struct emitter *e = g->w->e;
    if (!run->count)
        return;
    struct probe_site *site = create_sites(g);
    const uint8_t *stub = stub_code.at;
    x64_store(&stub_code, SIMULATION(address), run->base);
    emit_helper_stub(site);

    enum gpr block = group_borrow(g, g->first), in_block = group_borrow(g, g->second);
    /* A base that is not aligned would read part of an entry, which may equal its own block. */
    x64_test8_immediate(e, run->base, SLOT - 1);
    x64_jump_if(e, IF_NOT_EQUAL, stub);
    if (cpu_features.has_rorx) {
        x64_rotate_right(e, block, run->base, SLOT_BLOCK_BITS);
    } else {
        x64_move(e, block, run->base);
        x64_shift_right(e, block, SLOT_BLOCK_BITS);
    }
    x64_widen16(e, in_block, run->base);
    for (int32_t at = slot_at(run->low); at < run->high; at = next_checked(run, at)) {
        x64_compare32(e, block, slot_entry(SIMULATION_TABLE(caches.stack.blocks), in_block, at));
        x64_jump_if(e, IF_NOT_EQUAL, stub);
    }
    emit_time(g, site);
    for (int32_t at = slot_at(run->low); at < run->high; at = next_checked(run, at))
        x64_store(e, slot_entry(SIMULATION_TABLE(caches.stack.stamps), in_block, at), g->first);
    site->resume = code_cache_offset(e->at);
    run->count = 0;
}
