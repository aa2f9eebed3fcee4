#include "render/text/lister.h"

size_t lister_find_line(const struct lister *l, str_id file, uint32_t line) {
    size_t low = 0, high = l->costs.lines.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct line_cost *at = &l->costs.lines.items[middle];
        if (at->file.index != file.index ? at->file.index < file.index : at->line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_line(const struct lister *l, size_t at, str_id file, uint32_t line) {
    return at < l->costs.lines.count && l->costs.lines.items[at].file.index == file.index &&
           l->costs.lines.items[at].line == line;
}

static void name_lines(struct lister *l) {
    const struct analysis *a = l->v->a;
    int64_t *most = xcalloc(l->costs.lines.count, sizeof *most);
    for (size_t table = 0; table < 2; table++) {
        const struct table *rows = table ? &a->calls : &a->sites;
        for (size_t row = 0; row < rows->count; row++) {
            struct level levels[MAX_LEVELS];
            int64_t cost =
                llabs(table_values(rows, row)[l->v->events[0] + (table ? ARC_INCLUSIVE : 0)]);
            for (size_t i = analysis_levels(a, table_key(rows, row), levels); i--;) {
                size_t at = lister_find_line(l, levels[i].file, levels[i].line);
                bool is_wanted = !l->options->chosen || l->options->chosen[levels[i].node];
                if (!is_wanted || !is_line(l, at, levels[i].file, levels[i].line) ||
                    cost < most[at])
                    continue;
                most[at] = cost;
                l->nodes[at] = levels[i].node;
            }
        }
    }
    free(most);
}

static void weigh_lines(struct lister *l) {
    size_t event = l->v->events[0], count = l->costs.lines.count;
    int64_t *untraced = xcalloc(l->v->a->nodes.count, sizeof *untraced);
    struct my_code mine;
    struct ownership ownership = l->v->ownership ? *l->v->ownership : (struct ownership){0};
    ownership.keeps_implicit = true; /* their own cost is listed, on the line of the class */
    my_code_build(&mine, l->v->a, event, &ownership);
    for (size_t i = 0; i < mine.lines.count; i++) {
        const struct my_line *line = &mine.lines.items[i];
        size_t at = lister_find_line(l, line->file, line->line);
        if (!line->line)
            untraced[line->node] += llabs(line->cost);
        else if (is_line(l, at, line->file, line->line))
            l->heat[at] += line->cost - line->own;
    }
    my_code_free(&mine);
    for (size_t i = 0; i < count; i++) {
        const struct line_cost *line = &l->costs.lines.items[i];
        uint32_t node = l->nodes[i];
        l->heat[i] = llabs(l->heat[i] + line->cost.self[event]);
        if (!line->line || !untraced[node] ||
            strcmp(view_text(l->v, line->file), view_node(l->v, node)->file) != 0)
            continue;
        l->is_untraced[node] = view_reaches(l->v, untraced[node]);
        l->untraced[i] = untraced[node];
        untraced[node] = 0;
    }
    free(untraced);
}

/* Of a library only the lines that cost much themselves are of interest. */
static struct listed_file survey_file(struct lister *l, size_t first) {
    const struct line_cost *lines = l->costs.lines.items;
    const struct view *v = l->v;
    struct listed_file file = {.name = lines[first].file, .lines = {first, first}};
    const char *path = view_text(v, file.name);
    file.is_mine = ownership_covers(v->ownership, path, view_node(v, l->nodes[first])->object);
    for (size_t i = first; i < l->costs.lines.count && lines[i].file.index == file.name.index;
         i++) {
        file.lines.end = i + 1;
        file.heat += lines[i].line ? l->heat[i] + l->untraced[i] : 0;
        bool leads_to_cost =
            l->is_untraced[l->nodes[i]] || view_reaches(v, lines[i].cost.inclusive[v->events[0]]);
        l->is_seed[i] = lines[i].line && (l->options->chosen || view_reaches(v, l->heat[i]) ||
                                          (file.is_mine && leads_to_cost));
    }
    return file;
}

static int compare_files(const void *left, const void *right, void *view) {
    const struct listed_file *l = left, *r = right;
    int order = l->is_mine != r->is_mine ? r->is_mine - l->is_mine : COMPARE(r->heat, l->heat);
    return order ? order : strcmp(view_text(view, l->name), view_text(view, r->name));
}

static void survey_files(struct lister *l) {
    size_t call = 0;
    for (size_t first = 0; first < l->costs.lines.count;) {
        struct listed_file file = survey_file(l, first);
        file.calls.first = call;
        while (call < l->costs.calls.count &&
               l->costs.calls.items[call].file.index == file.name.index)
            call++;
        file.calls.end = call;
        first = file.lines.end;
        VEC_PUSH(&l->files, file);
    }
    VEC_SORT_WITH(&l->files, compare_files, l->v);
}

static int compare_regions(const void *left, const void *right) {
    const struct region *l = left, *r = right;
    return l->heat != r->heat ? COMPARE(r->heat, l->heat) : COMPARE(l->first, r->first);
}

region_list lister_regions(const struct lister *l, const struct listed_file *file,
                           const struct source *source) {
    enum { GAP_IN_FUNCTION = 20 };
    bool is_whole =
        source->path && l->options->whole_files && (file->is_mine || l->options->chosen);
    uint64_t context = !source->path ? 0
                       : is_whole    ? UINT32_MAX
                                     : MIN(l->options->context, UINT32_MAX);
    uint64_t gap = !source->path ? UINT32_MAX : l->options->chosen ? GAP_IN_FUNCTION : 1;
    region_list regions = {0};
    for (size_t i = file->lines.first; i < file->lines.end; i++) {
        uint32_t line = l->costs.lines.items[i].line;
        if (!l->is_seed[i])
            continue;
        uint32_t first = line > context ? line - (uint32_t)context : 1;
        if (!regions.count || first > regions.items[regions.count - 1].last + gap + 1)
            VEC_PUSH(&regions, (struct region){.first = first});
        struct region *region = &regions.items[regions.count - 1];
        region->last = (uint32_t)MAX(MIN(line + context, source->lines.count), line);
        region->heat += l->heat[i] + l->untraced[i];
    }
    if (!l->options->chosen)
        VEC_SORT(&regions, compare_regions);
    return regions;
}

void lister_init(struct lister *l, struct view *v, const struct listing_options *options) {
    *l = (struct lister){.v = v, .options = options, .regions_left = options->top};
    line_costs_build(&l->costs, v->a, LINES_JOINED, options->chosen);
    size_t count = l->costs.lines.count;
    l->heat = arena_alloc(&l->costs.arena, count, sizeof *l->heat);
    l->untraced = arena_alloc(&l->costs.arena, count, sizeof *l->untraced);
    l->is_untraced = arena_alloc(&l->costs.arena, v->a->nodes.count, sizeof *l->is_untraced);
    l->nodes = arena_alloc(&l->costs.arena, count, sizeof *l->nodes);
    l->is_seed = arena_alloc(&l->costs.arena, count, sizeof *l->is_seed);
    name_lines(l);
    weigh_lines(l);
    survey_files(l);
}

void lister_free(struct lister *l) {
    VEC_FREE(&l->files);
    line_costs_free(&l->costs);
}
