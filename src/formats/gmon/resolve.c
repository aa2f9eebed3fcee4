#include "formats/gmon/resolve.h"

#include "symbols/call_sites.h"

#include <elf.h>

struct gmon_target gmon_target_of(const struct binary *b) {
    const struct binary_info *info = binary_info(b);
    return (struct gmon_target){.address_size = info->address_size, .big_endian = info->big_endian};
}

bool gmon_find_symbol(struct binary *b, const char *name, uint64_t *address) {
    size_t count;
    const struct symbol *symbols = binary_symbols(b, SYMBOLS_STATIC, &count);
    for (size_t i = 0; i < count; i++) {
        if (symbols[i].section != SHN_UNDEF && strcmp(symbols[i].name, name) == 0) {
            *address = symbols[i].address;
            return true;
        }
    }
    return false;
}

static void shift_keys(struct table *table, uint64_t shift) {
    for (size_t i = 0; i < table->count * table->key_size / sizeof shift; i++)
        ((uint64_t *)(void *)table->keys)[i] -= shift;
    hash_free(&table->index);
}

void gmon_undo_relocation(struct gmon *g, struct binary *b) {
    enum { PAGE = 4096, MOST_ROUNDING = 16 };
    struct gmon_histogram *h = g->histograms.items;
    uint64_t end;
    if (binary_info(b)->type != ET_DYN || g->histograms.count != 1 ||
        !gmon_find_symbol(b, "etext", &end) || h->low <= end)
        return;
    uint64_t rounding = (h->high - end) % PAGE, shift = h->high - end - rounding;
    if (rounding >= MOST_ROUNDING || shift > h->low)
        return;
    h->low -= shift;
    h->high -= shift;
    shift_keys(&g->arcs, shift);
    shift_keys(&g->blocks, shift);
}

/* Works in pairs of bytes, as gprof does. */
static double share_histogram(const struct gmon *g, const struct gmon_histogram *h,
                              const struct routine_table *r, bool rounds_like_gprof,
                              double *samples) {
    const struct gprof_routine *list = r->list.items;
    uint32_t found = routines_find(r, h->low);
    size_t first = found == NO_ROUTINE ? 0 : found;
    double lost = 0;
    for (size_t bin = 0; bin < h->bin_count; bin++) {
        if (!h->bins[bin])
            continue;
        double count = (double)h->bins[bin];
        uint64_t low = h->low / 2 + (uint64_t)(g->scale * (double)bin);
        uint64_t high = h->low / 2 + (uint64_t)(g->scale * (double)(bin + 1)), covered = 0;
        /* gprof loses every other bin when bins are one byte wide. */
        high = MAX(high, low + 1);
        double width = rounds_like_gprof && g->scale >= 1 ? g->scale : (double)(high - low);
        while (first < r->list.count && list[first].end / 2 <= low)
            first++;
        for (size_t i = first; i < r->list.count && list[i].address / 2 < high; i++) {
            uint64_t overlap = MIN(high, list[i].end / 2) - MAX(low, list[i].address / 2);
            samples[i] += (double)overlap * count / width;
            covered += overlap;
        }
        lost += count * (double)(high - low - covered) / (double)(high - low);
    }
    return lost;
}

double gmon_share_samples(const struct gmon *g, const struct routine_table *r,
                          bool rounds_like_gprof, double *samples) {
    double lost = 0;
    for (size_t i = 0; i < g->histograms.count; i++)
        lost += share_histogram(g, &g->histograms.items[i], r, rounds_like_gprof, samples);
    return lost;
}

/* glibc rounds the address to which a call returns down to a multiple of two pointers. That can
 * carry a call at the very start of a `.cold` part, which has no prologue, into the code before. */
static uint32_t refine_caller(const struct gmon_arc *arc, const struct routine_table *r,
                              const struct binary *b, uint32_t caller, uint32_t callee) {
    enum { LONGEST_DIRECT_CALL = 5 };
    const struct gprof_routine *list = r->list.items;
    uint64_t window = 2 * (uint64_t)binary_info(b)->address_size, end = arc->caller + window;
    uint32_t last = caller;
    while (last + 1 < r->list.count && list[last + 1].address < end)
        last++;
    const struct gprof_routine *next = &list[list[last].owner];
    if (arc->caller % window || next->address <= arc->caller || !strstr(next->name, ".cold"))
        return caller;
    struct call_site site;
    for (uint64_t at = arc->caller - LONGEST_DIRECT_CALL; call_site_find(b, at, end, &site);
         at = site.address + 1) {
        if (site.target == list[callee].address && site.return_address - arc->caller < window)
            return site.address > arc->caller ? routines_find(r, site.address) : caller;
    }
    return caller;
}

bool gmon_resolve_arc(const struct gmon_arc *arc, const struct routine_table *r,
                      const struct binary *b, uint32_t *caller, uint32_t *callee) {
    *caller = routines_find(r, arc->caller);
    *callee = routines_find(r, arc->callee);
    if (*caller == NO_ROUTINE || *callee == NO_ROUTINE)
        return false;
    for (*callee = r->list.items[*callee].owner; !r->list.items[*callee].is_function;) {
        if (*callee == 0)
            return false;
        *callee = r->list.items[*callee - 1].owner;
    }
    if (b)
        *caller = refine_caller(arc, r, b, *caller, *callee);
    return *caller != NO_ROUTINE;
}

void gmon_drop_idle_routines(const struct gmon *g, struct routine_table *r,
                             const struct binary *b) {
    bool has_optional = false;
    for (size_t i = 0; i < r->list.count; i++)
        has_optional |= r->list.items[i].is_optional;
    if (!has_optional)
        return;
    double *samples = xcalloc(r->list.count, sizeof *samples);
    bool *keep = xcalloc(r->list.count, sizeof *keep);
    gmon_share_samples(g, r, false, samples);
    for (size_t i = 0; i < r->list.count; i++)
        keep[i] = !r->list.items[i].is_optional || samples[i] > 0;
    for (size_t row = 0; row < g->arcs.count; row++) {
        uint32_t caller, callee;
        if (gmon_resolve_arc(table_key(&g->arcs, row), r, b, &caller, &callee))
            keep[caller] = keep[callee] = true;
    }
    for (size_t row = 0; row < g->blocks.count; row++) {
        uint32_t routine = routines_find(r, *(const uint64_t *)table_key(&g->blocks, row));
        if (routine != NO_ROUTINE)
            keep[routine] = true;
    }
    routines_filter(r, keep);
    free(keep);
    free(samples);
}
