#include "compat/gprof/subject.h"

#include "base/io/output.h"
#include "base/order/sort.h"
#include "cli/cli.h"
#include "compat/gprof/object_map.h"
#include "compat/gprof/symspec.h"
#include "formats/gmon/resolve.h"
#include "symbols/frames/call_sites.h"

typedef VEC(struct call_site) call_sites;

/* Both ends of a call that is found are no longer optional. */
static bool find_static_calls(struct gprof_subject *s, call_sites *sites, struct error *err) {
    if (!s->binary || !call_sites_are_known(s->binary)) {
        error_set_cause(err, "-c can find calls only in ELF executables for " CALL_SITE_MACHINES);
        return error_set_remedy(err,
                                "leave out -c: the calls that were made are listed without it");
    }
    struct gprof_routine *list = s->routines.list.items;
    for (uint32_t caller = 0; caller < s->routines.list.count; caller++) {
        const struct section *section = routines_section_at(s->binary, list[caller].address);
        if (!section ||
            strcmp(section->name, ".init") == 0) /* the loader's glue, not the program */
            continue;
        uint64_t end = MIN(list[caller].end, section->address + section->size);
        struct call_site site;
        for (uint64_t at = list[caller].address; call_site_find(s->binary, at, end, &site);) {
            uint32_t callee = routines_find(&s->routines, site.target);
            bool is_call = callee != NO_ROUTINE && list[callee].address == site.target;
            at = is_call ? site.return_address : site.address + 1;
            if (is_call) {
                list[caller].is_optional = list[callee].is_optional = false;
                VEC_PUSH(sites, site);
            }
        }
    }
    return true;
}

static void warn(void *context, const char *sentence) {
    (void)context;
    cli_warn(sentence);
}

static void divide_by_line(struct gprof_subject *s) {
    bool has_lines =
        s->binary && !s->settings->symbol_listing && routines_locate(&s->routines, s->binary, true);
    if (!has_lines && s->settings->by_line)
        cli_warn("The symbols come with no line numbers, so -l lists whole functions. Compile with "
                 "-g, and take the symbols from the executable.");
    s->has_positions = s->by_line = true;
}

static bool read_routines(struct gprof_subject *s, struct gmon *g, struct object_map *map,
                          call_sites *static_calls, struct error *err) {
    const struct gprof_settings *settings = s->settings;
    struct routine_table *r = &s->routines;
    if (settings->symbol_listing
            ? !routines_read_listing(r, settings->symbol_listing, s->binary, &settings->rules, err)
            : !routines_read_elf(r, s->binary, &settings->rules, err))
        return false;
    gmon_fit_addresses(g, r, s->binary);
    if (settings->finds_static_calls && !find_static_calls(s, static_calls, err))
        return false;
    gmon_drop_idle_routines(g, r, s->binary);
    gmon_explain(g, r, s->binary, warn, NULL);
    /* A sum is made by line, so that it serves -l later. */
    if (map)
        object_map_apply(map, r);
    else if (settings->by_line || (settings->writes_sum && !settings->is_bsd))
        divide_by_line(s);
    return true;
}

static void add_samples(struct gprof_subject *s, const struct gmon *g) {
    double *samples = xcalloc(s->routines.list.count + 1, sizeof *samples);
    gmon_share_samples(g, &s->routines, true, samples);
    for (size_t i = 0; i < s->routines.list.count; i++)
        s->graph.nodes[i].self = samples[i];
    free(samples);
    s->flat_total = (double)g->samples;
    s->has_times = g->histograms.count > 0;
    s->unit = (struct cost_unit){.name = g->unit,
                                 .symbol = arena_strndup(&s->arena, &g->unit_letter, 1),
                                 .rate = g->rate,
                                 .bin_bytes = 2 * g->scale};
}

static void add_arcs(struct gprof_subject *s, const struct gmon *g,
                     const call_sites *static_calls) {
    struct arc_filter filter = arc_filter_make(s);
    for (size_t row = 0; row < g->arcs.count; row++) {
        uint32_t caller, callee;
        if (gmon_resolve_arc(table_key(&g->arcs, row), &s->routines, s->binary, &caller, &callee) &&
            arc_filter_passes(&filter, caller, callee))
            call_graph_add_arc(&s->graph, caller, callee, (uint64_t)*table_values(&g->arcs, row),
                               0);
    }
    arc_filter_free(&filter);
    for (size_t i = 0; i < static_calls->count; i++) {
        uint32_t caller = routines_find(&s->routines, static_calls->items[i].address);
        uint32_t callee = routines_find(&s->routines, static_calls->items[i].target);
        if (caller != NO_ROUTINE && callee != NO_ROUTINE)
            call_graph_add_arc(&s->graph, caller, callee, 0, 0);
    }
    /* A BSD file has a graph even when it has no arcs. */
    s->has_arcs = g->arcs.count || s->settings->is_bsd || g->files.items[0].layout != GMON_GNU;
    s->has_call_counts = true;
}

static int compare_blocks(const void *context, uint32_t left, uint32_t right) {
    const struct block_count *blocks = context;
    return COMPARE(blocks[left].routine, blocks[right].routine);
}

static void add_blocks(struct gprof_subject *s, const struct gmon *g) {
    if (!s->by_line) {
        if (g->blocks.count)
            cli_warn("The profile's basic-block counts are left out; they show with -l.");
        return;
    }
    struct block_count *blocks = xcalloc(g->blocks.count + 1, sizeof *blocks);
    for (size_t row = 0; row < g->blocks.count; row++) {
        uint64_t address = *(const uint64_t *)table_key(&g->blocks, row);
        blocks[row] = (struct block_count){routines_find(&s->routines, address), address,
                                           (uint64_t)*table_values(&g->blocks, row)};
    }
    uint32_t *order = sort_range(g->blocks.count, compare_blocks, blocks);
    for (size_t i = 0; i < g->blocks.count && blocks[order[i]].routine != NO_ROUTINE; i++)
        VEC_PUSH(&s->blocks, blocks[order[i]]);
    free(order);
    free(blocks);
}

bool subject_from_gmon(struct gprof_subject *s, struct gmon *g, struct object_map *map,
                       struct error *err) {
    call_sites static_calls = {0};
    s->from_gmon = true;
    bool ok = read_routines(s, g, map, &static_calls, err);
    if (ok) {
        s->graph = call_graph_make((uint32_t)s->routines.list.count, g->arcs.count);
        add_samples(s, g);
        add_arcs(s, g, &static_calls);
        add_blocks(s, g);
    }
    VEC_FREE(&static_calls);
    return ok;
}

/* In gprof's order, on which the order of tied arcs in a later report depends. */
static struct table arcs_to_write(const struct gprof_subject *s) {
    struct table arcs = table_make(sizeof(struct gmon_arc), 1);
    const struct gprof_routine *list = s->routines.list.items;
    for (size_t i = 0; i < s->graph.arcs.count; i++) {
        const struct call_arc *arc = &s->graph.arcs.items[s->graph.out.arcs[i]];
        struct gmon_arc key = {list[arc->caller].address, list[arc->callee].address};
        if (arc->calls) {
            uint32_t row = table_append(&arcs, &key);
            *table_values(&arcs, row) = (int64_t)arc->calls;
        }
    }
    return arcs;
}

bool subject_write_sum(const struct gprof_subject *s, const struct gmon *g, struct error *err) {
    struct table arcs = arcs_to_write(s);
    struct buffer bytes = {0};
    struct output out;
    enum gmon_layout layout = s->settings->is_bsd ? GMON_BSD44 : s->settings->layout;
    bool ok = gmon_write(g, &arcs, &g->blocks, layout, &bytes, err) &&
              output_open(&out, "gmon.sum", 0666, err);
    if (ok) {
        fwrite(bytes.items, 1, bytes.count, out.stream);
        ok = output_commit(&out, err);
    }
    buffer_free(&bytes);
    table_free(&arcs);
    return ok;
}
