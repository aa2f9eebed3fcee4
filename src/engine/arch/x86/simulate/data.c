/* The probes of --data and --sharing. Unlike the caches', each runs just before its own
 * instruction, so that there is little to undo when that is interrupted. */
#include "engine/arch/x86/simulate/group.h"

#include "engine/data/address_map.h"
#include "engine/data/sharing.h"

#define DATA(field) CPU(data.field)

/* The reads and writes that an instruction's probes count. */
struct counted {
    const struct access *access[2];
    bool is_write[2];
    uint32_t count;
};

/* The engine's helper sees to the others. */
static bool has_plain_accesses(const struct instruction *in, const struct accesses *all) {
    return in->kind != KIND_REP_STRING && !counts_each_lane(all->lanes);
}

/* As accesses_of() has them in the totals: a locked change is a read and a write. */
static struct counted counted_of(const struct instruction *in, const struct accesses *all) {
    struct counted counted = {0};
    if (!counts_data() || !has_plain_accesses(in, all))
        return counted;
    for (const struct access *access = all->items; access < all->items + all->count; access++) {
        if (accesses_is_on_stack(in, access))
            continue;
        counted.access[counted.count] = access;
        counted.is_write[counted.count++] = access->is_write;
        if ((all->traits & TRAIT_GE) && !access->is_write) {
            counted.access[counted.count] = access;
            counted.is_write[counted.count++] = true;
        }
    }
    return counted;
}

static struct x64_mem element(enum gpr index, unsigned size, int32_t offset) {
    return (struct x64_mem){offset, NO_GPR, index, (uint8_t)__builtin_ctz(size), 0};
}

/* From the address in `at` to that of its cell in the address map, divided by the cell's size. */
static void emit_find_cell(struct emitter *e, enum gpr at, enum gpr page) {
    x64_move(e, page, at);
    x64_shift_left(e, page, 64 - MAP_ADDRESS_BITS);
    x64_shift_right(e, page, 64 - MAP_ADDRESS_BITS + MAP_PAGE_BITS);
    x64_add(e, page, DATA(pages));
    x64_and32_immediate(e, at, MAP_PAGE - 1);
    x64_multiply32_by(e, at,
                      element(page, sizeof(struct map_page), offsetof(struct map_page, scale)));
    x64_shift_right32(e, at, 3);
    x64_add32(e, at, element(page, sizeof(struct map_page), offsetof(struct map_page, first)));
    x64_add(e, at, DATA(cells));
}

/* From there to the datum, times the size of datum_accesses. The product loses the top bit. */
static void emit_read_cell(struct emitter *e, enum gpr at) {
    x64_multiply32_from(e, at, element(at, sizeof(uint32_t), 0), sizeof(struct datum_accesses));
}

static void emit_counts(struct probe_group *g, const struct instruction *in,
                        const struct accesses *all) {
    struct emitter *e = g->w->e;
    struct counted counted = counted_of(in, all);
    for (uint32_t i = 0; i < counted.count; i++) {
        emit_place(g, in, counted.access[i]);
        emit_find_cell(e, g->first, group_borrow(g, g->second));
        emit_read_cell(e, g->first);
        x64_add(e, g->first, counted.is_write[i] ? DATA(writes) : DATA(reads));
        x64_store(e, i ? DATA(counted[1]) : DATA(counted[0]), g->first);
        x64_increment(e, x64_at(g->first, 0));
    }
}

/* The cell mostly misses the host's cache, so it is fetched while the miss is simulated. */
void emit_begin_datum_miss(struct emitter *e, enum gpr address, enum gpr scratch) {
    x64_store(e, SIMULATION(address), address);
    x64_move(e, RCX, address);
    emit_find_cell(e, RCX, scratch);
    x64_prefetch(e, element(RCX, sizeof(uint32_t), 0));
    x64_store(e, DATA(miss_cell), RCX);
}

static void emit_find_miss_counts(struct emitter *e, enum gpr scratch, const uint8_t *unknown) {
    x64_load32(e, RDX, SIMULATION(site));
    x64_load(e, RCX, DATA(miss_cell));
    emit_read_cell(e, RCX);
    x64_lea32(e, scratch, x64_sum(RCX, RDX, 0));
    x64_multiply32(e, scratch, scratch, RECENT_MISS_MULTIPLIER);
    x64_shift_right32(e, scratch, 32 - RECENT_MISS_BITS);
    x64_multiply32(e, scratch, scratch, sizeof(struct recent_miss));
    x64_add(e, scratch, DATA(recent_misses));
    x64_compare32(e, RDX, x64_at(scratch, offsetof(struct recent_miss, site)));
    x64_jump_if(e, IF_NOT_EQUAL, unknown);
    x64_compare32(e, RCX, x64_at(scratch, offsetof(struct recent_miss, datum)));
    x64_jump_if(e, IF_NOT_EQUAL, unknown);
    x64_load(e, RCX, x64_at(scratch, offsetof(struct recent_miss, counts)));
}

void emit_end_datum_miss(struct emitter *e, enum gpr scratch, const uint8_t *unknown) {
    x64_compare32_immediate(e, DATA(miss_outcome), OUTCOME_HIT);
    uint8_t *has_hit = x64_jump_if(e, IF_EQUAL, e->at);
    emit_find_miss_counts(e, scratch, unknown);
    x64_increment(e, x64_at(RCX, 0));
    x64_load32(e, RDX, DATA(miss_outcome));
    x64_lea(e, RDX, x64_at(RDX, -OUTCOME_FIRST_MISS));
    x64_add_to(e, x64_at(RCX, (SITE_DLMR - SITE_D1MR) * (int32_t)sizeof(int64_t)), RDX);
    x64_store32_immediate(e, DATA(miss_outcome), OUTCOME_HIT);
    x64_retarget(has_hit, e->at);
}

uint8_t data_probes_mark(const struct instruction *in, const struct accesses *all) {
    return (uint8_t)(counted_of(in, all).count * MARK_DATA);
}

void undo_data_probes(struct thread *t, uint8_t flags) {
    for (uint32_t i = flags / MARK_DATA % 4; i--;)
        --*t->cpu->data.counted[i];
}

static void emit_note_bytes(struct emitter *e, struct x64_mem bytes, uint32_t size) {
    uint32_t step = size >= 8 ? 8 : size >= 4 ? 4 : 1;
    for (uint32_t done = 0; done < size; done += step) {
        struct x64_mem piece = x64_offset(bytes, (int32_t)MIN(done, size - step));
        if (step == 8)
            x64_store_immediate(e, piece, -1);
        else if (step == 4)
            x64_store32_immediate(e, piece, UINT32_MAX);
        else
            x64_store8_immediate(e, piece, UINT8_MAX);
    }
}

/* It may run again, and then finds the line held. */
static void emit_sharing_probe(struct probe_group *g, const struct instruction *in,
                               const struct access *access, bool is_write) {
    struct emitter *e = g->w->e;
    struct probe_site *site =
        create_site(g, SITE_HINTED, sizeof *site, is_write ? EVENT_D1MW : EVENT_D1MR, 0);
    site->is_for_sharing = true;
    site->size = (uint16_t)MIN(access->size, SHARED_LINE);
    const uint8_t *stub = emit_helper_stub(site);

    emit_place(g, in, access);
    enum gpr held = group_borrow(g, g->second);
    x64_store(e, SIMULATION(address), g->first);
    emit_line_hash(e, held, g->first, SHARED_LINE, HELD_LINE_BITS);
    x64_multiply32(e, held, held, sizeof(struct held_line));
    x64_add(e, held, DATA(held_lines));
    x64_subtract(e, g->first, x64_at(held, (int32_t)offsetof(struct held_line, permits[is_write])));
    x64_compare_immediate(e, g->first, SHARED_LINE - site->size);
    x64_jump_if(e, IF_ABOVE, stub);
    emit_note_bytes(e, x64_sum(held, g->first, (int32_t)offsetof(struct held_line, used[is_write])),
                    site->size);
    site->resume = code_cache_offset(e->at);
}

void emit_data_probes(struct probe_group *g, const struct instruction *in,
                      const struct accesses *all) {
    g->sp_offset = 0;
    bool is_watched = sharing_is_watched() && in->kind != KIND_REP_STRING && !all->lanes;
    for (const struct access *each = all->items; is_watched && each < all->items + all->count;
         each++)
        if (each->place != PLACE_REGISTER || each->base != RSP) /* no push or pop */
            emit_sharing_probe(g, in, each, each->is_write || (all->traits & TRAIT_GE));
    emit_counts(g, in, all);
}
