#include "formats/gmon/resolve.h"

#include "symbols/frames/call_sites.h"
#include "symbols/functions.h"
#include "symbols/sort.h"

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

enum { PAGE = 4096, MOST_ROUNDING = 16 };

/* A loader moves code by whole pages, and the histogram's edges are rounded outwards a little. */
static bool find_shift(uint64_t edge, uint64_t linked, bool is_end, uint64_t *shift) {
    uint64_t rounding = (is_end ? edge - linked : linked - edge) % PAGE;
    *shift = (is_end ? edge - rounding : edge + rounding) - linked;
    return rounding < MOST_ROUNDING;
}

static void undo_shift(struct gmon *g, uint64_t shift) {
    g->histograms.items->low -= shift;
    g->histograms.items->high -= shift;
    shift_keys(&g->arcs, shift);
    shift_keys(&g->blocks, shift);
}

static bool marks_end_of_code(const struct gprof_routine *routine) {
    const char *name = routine->name + strspn(routine->name, "_");
    return strcmp(name, "etext") == 0 || strcmp(name, "etext__") == 0;
}

/* The histogram ends at etext. Failing that it begins at the first symbol and holds the last. */
static bool find_listed_shift(const struct gmon_histogram *h, const struct routine_table *r,
                              uint64_t *shift) {
    const struct gprof_routine *list = r->list.items, *last = &list[r->list.count - 1];
    for (const struct gprof_routine *at = list; at <= last; at++)
        if (marks_end_of_code(at) && find_shift(h->high, at->address, true, shift))
            return h->high - h->low <= at->address + MOST_ROUNDING;
    return find_shift(h->low, list->address, false, shift) && r->list.count > 1 &&
           last->address - list->address <= h->high - h->low + MOST_ROUNDING;
}

static void fit_to_listing(struct gmon *g, struct routine_table *r) {
    struct gprof_routine *last = &r->list.items[r->list.count - 1];
    const struct gmon_histogram *h = g->histograms.items;
    uint64_t shift;
    if (g->histograms.count == 1 && (h->low > last->address || h->high <= r->list.items->address) &&
        find_listed_shift(h, r, &shift) && h->low - shift <= h->high - shift)
        undo_shift(g, g->guessed_shift = shift);
    h = g->histograms.count ? &h[g->histograms.count - 1] : NULL;
    /* No function is so long that a histogram begins a page into it. */
    if (marks_end_of_code(last) ||
        (h && g->histograms.items->low - PAGE > last->address && g->histograms.items->low > PAGE))
        last->end = last->address;
    else if (h && h->high > last->address)
        last->end = h->high;
}

void gmon_fit_addresses(struct gmon *g, struct routine_table *r, struct binary *b) {
    const struct gmon_histogram *h = g->histograms.items;
    uint64_t end, shift;
    if (!b)
        fit_to_listing(g, r);
    else if (binary_info(b)->type == ET_DYN && g->histograms.count == 1 &&
             gmon_find_symbol(b, "etext", &end) && h->low > end &&
             find_shift(h->high, end, true, &shift) && shift <= h->low)
        undo_shift(g, shift);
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

double gmon_guessed_share(const struct gmon *g, const struct routine_table *r) {
    enum { NARROW_BYTES = 6 }; /* glibc's 4 hold no more of a neighbour than its ret */
    double guessed = 0;
    for (size_t i = 0; 2 * g->scale > NARROW_BYTES && i < g->histograms.count; i++) {
        const struct gmon_histogram *h = &g->histograms.items[i];
        for (size_t bin = 0; bin < h->bin_count; bin++) {
            if (!h->bins[bin])
                continue;
            uint64_t low = 2 * (h->low / 2 + (uint64_t)(g->scale * (double)bin));
            uint64_t high = 2 * (h->low / 2 + (uint64_t)(g->scale * (double)(bin + 1)));
            size_t first = VEC_COUNT_UP_TO(&r->list, low),
                   end = VEC_COUNT_UP_TO(&r->list, high - 1);
            first -= first > 0;
            end -= end && marks_end_of_code(&r->list.items[end - 1]);
            if (first < end && r->list.items[first].owner != r->list.items[end - 1].owner)
                guessed += (double)h->bins[bin];
        }
    }
    return guessed >= 1 && guessed * 100 >= (double)g->samples ? guessed / (double)g->samples : 0;
}

void gmon_list_folded(struct binary *b, const struct gprof_routine *routine, const char *separator,
                      struct buffer *names) {
    const struct code_range *range =
        routine->has_alias ? binary_range_at(b, routine->address) : NULL;
    if (!range || range->start != routine->address || !*binary_range_folded_names(b, range))
        return;
    /* gprof's choice among the names need not be that of the range. */
    char *all =
        xasprintf("%s\n%s", binary_range_name(b, range), binary_range_folded_names(b, range));
    const char *own = binary_demangle(b, routine->name);
    for (char *rest = all, *name; (name = strsep(&rest, "\n"));)
        if (strcmp(name, own) != 0)
            buffer_printf(names, "%s%s", names->count ? separator : "", name);
    free(all);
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
