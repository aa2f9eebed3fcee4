/* What write-backs and cache use add to a probe. Its second register holds the line's way. */
#include "engine/arch/x86/simulate/group.h"

#include "engine/simulate/cache_use.h"

static struct x64_mem indexed(struct x64_mem array, size_t offset, enum gpr index, uint8_t scale) {
    array = x64_offset(array, (int32_t)offset);
    array.index = index;
    array.scale_log2 = scale;
    return array;
}

struct x64_mem line_that_hits(const struct probe_site *site, enum gpr way) {
    return site_writes_through(site) ? written_line(way) : WAYS(side_of(site), lines, way);
}

bool can_probe_size(uint32_t size) {
    return size <= engine.config.d1.line &&
           (!simulates(EVENTS_OF_LINES) ||
            (size <= MAX_MASKED_SIZE && engine.config.d1.line <= MAX_MASKED_LINE));
}

static struct x64_mem use_of(const struct probe_group *g, enum side side, size_t field) {
    size_t row = side * sizeof((struct further_tables *)0)->uses[0];
    return indexed(SIMULATION_TABLE(further.uses), row + field, g->second, 3);
}

/* The mask is in the first register. */
static void emit_use(const struct probe_group *g, enum side side, uint32_t accesses) {
    struct emitter *e = g->w->e;
    x64_or32_to(e, use_of(g, side, offsetof(struct line_use, mask)), g->first);
    if (simulates(EVENTS_USE))
        x64_add32_immediate(e, use_of(g, side, offsetof(struct line_use, accesses)),
                            (int32_t)accesses);
}

void emit_use_at_offset(const struct probe_group *g, const struct probe_site *site) {
    if (!simulates(EVENTS_OF_LINES))
        return;
    size_t row = (site->size - 1U) * sizeof((struct further_tables *)0)->masks[0];
    x64_load32(g->w->e, g->first, indexed(SIMULATION_TABLE(further.masks), row, g->first, 2));
    emit_use(g, SIDE_DATA, 1);
}

void emit_constant_use(const struct probe_group *g, const struct probe_site *site) {
    uint32_t line = engine.config.d1.line;
    if (!site_notes_use(site))
        return;
    struct line_use use =
        side_of(site) == SIDE_CODE
            ? ((const struct fetches_site *)site)->use
            : (struct line_use){cache_use_mask(line, site->address & (line - 1), site->size), 1};
    x64_move_immediate(g->w->e, g->first, use.mask);
    emit_use(g, side_of(site), use.accesses);
}
