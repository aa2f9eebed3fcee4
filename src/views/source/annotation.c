#include "views/source/annotation.h"

#include "views/source/lines.h"
#include "views/state.h"

static size_t find_line(const struct annotation *an, size_t low, size_t high,
                        struct source_line at) {
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (source_line_compare(an->lines.items[middle].at, at) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t annotation_find_line(const struct annotation *an, const struct annotated_file *file,
                            uint32_t line) {
    return find_line(an, file->first, file->end, (struct source_line){file->name, line});
}

struct costs annotation_line_costs(const struct annotation *an, const struct view *v, size_t line) {
    return view_costs(v, NEW, &an->costs.lines.items[line].cost);
}

struct waste annotation_line_waste(const struct annotation *an, size_t line) {
    return view_waste_of_line(an->view, an->costs.lines.items[line].cost.self);
}

struct costs annotation_call_costs(const struct annotation *an, const struct view *v,
                                   const struct annotated_call *call) {
    const struct line_call *own = &an->costs.calls.items[call->id];
    struct costs costs = view_costs(v, NEW, &own->cost);
    costs.calls = (struct figure){own->calls, own->calls_estimated};
    return costs;
}

static int compare_calls(const void *left, const void *right, void *annotation) {
    const struct annotation *an = annotation;
    const struct annotated_call *l = left, *r = right;
    int order = COMPARE(llabs(annotation_call_costs(an, an->view, r).inclusive.value),
                        llabs(annotation_call_costs(an, an->view, l).inclusive.value));
    return order ? order : COMPARE(l->id, r->id);
}

static void list_lines(struct annotation *an) {
    const struct analysis *a = view_analysis(an->view, NEW);
    const index_list *functions = an->options.functions;
    bool *chosen = functions ? xcalloc(a->nodes.count, sizeof *chosen) : NULL;
    for (size_t i = 0; functions && i < functions->count; i++)
        chosen[functions->items[i]] = true;
    line_costs_joined(&an->costs, a, chosen, an->view->event->index[NEW]);
    free(chosen);
    for (uint32_t i = 0; i < an->costs.calls.count; i++) {
        const struct line_call *call = &an->costs.calls.items[i];
        VEC_PUSH(&an->calls, (struct annotated_call){{call->file, call->line}, call->callee, i});
    }
    for (size_t i = 0; i < an->costs.lines.count; i++) {
        const struct line_cost *line = &an->costs.lines.items[i];
        VEC_PUSH(&an->lines,
                 (struct annotated_line){{line->file, line->line},
                                         line->node,
                                         annotation_line_costs(an, an->view, i).self.value,
                                         .first_call = line->first_call,
                                         .call_count = line->call_count});
        if (line->call_count > 1)
            qsort_r(an->calls.items + line->first_call, line->call_count, sizeof *an->calls.items,
                    compare_calls, an);
    }
}

/* Adds library cost to the heat of the user's lines, and returns by function the heat that no line
 * of it is known to have. */
static int64_t *charge_libraries(struct annotation *an) {
    const struct analysis *a = view_analysis(an->view, NEW);
    struct subject *s = an->view->subject;
    int64_t *untraced = xcalloc(a->nodes.count, sizeof *untraced);
    struct ownership ownership = s->options.ownership;
    ownership.keeps_implicit = true; /* their own cost is listed, on the line of the class */
    struct owner owner;
    struct my_code mine;
    owner_judge(&owner, &s->state->wholes[NEW], &ownership);
    my_code_build(&mine, a, an->view->event->index[NEW], &owner);
    for (const struct my_line *line = mine.lines.items; line < mine.lines.items + mine.lines.count;
         line++) {
        struct source_line at = {line->at.file, line->at.line};
        size_t found = find_line(an, 0, an->lines.count, at);
        if (!at.line)
            untraced[line->at.node] += llabs(line->cost);
        else if (found < an->lines.count && memcmp(&an->lines.items[found].at, &at, sizeof at) == 0)
            an->lines.items[found].heat += line->cost - line->own;
    }
    my_code_free(&mine);
    owner_free(&owner);
    return untraced;
}

/* Compilers give line 0 to code that they merged from several lines. */
static int64_t find_unnumbered(struct annotation *an, struct annotated_line *first_line) {
    line_self_list lines = {0};
    int64_t most = 0;
    line_costs_add_self(&lines, view_analysis(an->view, NEW), first_line->function,
                        an->view->event->index[NEW]);
    for (const struct line_self *line = lines.items; line < lines.items + lines.count; line++) {
        if (line->at.line || llabs(line->cost) <= most)
            continue;
        most = llabs(line->cost);
        first_line->unnumbered = (struct source_line){line->at.file, 0};
    }
    VEC_FREE(&lines);
    return most;
}

static bool is_my_line(const struct view *v, const struct annotated_line *line) {
    return owner_has_source(v->subject->state->owners[NEW], line->at.file,
                            subject_func(v->subject, NEW, line->function)->object);
}

/* Of a library only the lines that cost much themselves are of interest. A function with much heat
 * on no line has it on its first one, and all its lines are listed. */
static void weigh_lines(struct annotation *an) {
    enum { HOT_PERCENT = 5, NOT_SEEN = 0, SEEN, LISTED_WHOLE };
    const struct view *v = an->view;
    int64_t *untraced = charge_libraries(an);
    uint8_t *states = xcalloc(v->subject->functions.count, sizeof *states);
    double percent = an->options.percent;
    for (size_t i = 0; i < an->lines.count; i++) {
        struct annotated_line *line = &an->lines.items[i];
        const struct function_info *f = &v->subject->functions.items[line->function];
        const char *path = subject_text(v->subject, NEW, line->at.file);
        line->heat = line->at.line ? llabs(line->heat) : 0;
        line->is_hot = view_percent(v, NEW, line->heat) > HOT_PERCENT;
        if (line->at.line && states[line->function] == NOT_SEEN && strcmp(path, f->file) == 0) {
            int64_t unnumbered = find_unnumbered(an, line),
                    extra = MAX(untraced[line->function], unnumbered);
            line->has_unnumbered =
                unnumbered && (an->options.functions || view_reaches(v, NEW, unnumbered, percent));
            states[line->function] =
                extra && view_reaches(v, NEW, extra, percent) ? LISTED_WHOLE : SEEN;
            line->heat += extra;
        }
        bool leads_to_cost =
            states[line->function] == LISTED_WHOLE ||
            view_reaches(v, NEW, annotation_line_costs(an, v, i).inclusive.value, percent);
        line->is_seed =
            line->at.line && (an->options.functions || view_reaches(v, NEW, line->heat, percent) ||
                              (leads_to_cost && is_my_line(v, line)));
    }
    free(untraced);
    free(states);
}

static int compare_files(const void *left, const void *right, void *subject) {
    const struct annotated_file *l = left, *r = right;
    int order = l->is_mine != r->is_mine ? r->is_mine - l->is_mine : COMPARE(r->heat, l->heat);
    return order ? order
                 : strcmp(subject_text(subject, NEW, l->name), subject_text(subject, NEW, r->name));
}

static void list_files(struct annotation *an) {
    struct subject *s = an->view->subject;
    for (size_t i = 0; i < an->lines.count; i++) {
        const struct annotated_line *line = &an->lines.items[i];
        if (!i || line->at.file.index != line[-1].at.file.index)
            VEC_PUSH(&an->files, (struct annotated_file){line->at.file, i,
                                                         .is_mine = is_my_line(an->view, line)});
        struct annotated_file *file = &an->files.items[an->files.count - 1];
        file->end = i + 1;
        file->heat += line->heat;
        file->has_seed |= line->is_seed;
    }
    VEC_SORT_WITH(&an->files, compare_files, s);
}

struct annotation view_annotation(struct view *v, struct annotation_options options) {
    struct annotation an = {.view = v, .options = options};
    list_lines(&an);
    weigh_lines(&an);
    list_files(&an);
    return an;
}

void annotation_free(struct annotation *an) {
    VEC_FREE(&an->files);
    VEC_FREE(&an->lines);
    VEC_FREE(&an->calls);
    line_costs_free(&an->costs);
}

int64_t annotation_unlisted(const struct annotation *an, const bool *is_listed) {
    int64_t cost = 0;
    for (size_t f = 0; f < an->files.count; f++) {
        for (size_t i = an->files.items[f].first; i < an->files.items[f].end; i++) {
            const struct annotated_line *line = &an->lines.items[i];
            if (!is_listed[f] || !line->at.line)
                cost += annotation_line_costs(an, an->view, i).self.value;
            else if (line->has_unnumbered)
                cost -= view_line(an->view, line->function, line->unnumbered).self.value;
        }
    }
    return cost;
}

static int compare_regions(const void *left, const void *right) {
    const struct source_region *l = left, *r = right;
    return l->heat != r->heat ? COMPARE(r->heat, l->heat) : COMPARE(l->first, r->first);
}

source_region_list annotation_regions(const struct annotation *an,
                                      const struct annotated_file *file,
                                      const struct source *source) {
    enum { GAP_IN_FUNCTION = 20 };
    const struct annotation_options *options = &an->options;
    bool is_whole = source->path && options->whole_files && (file->is_mine || options->functions);
    uint64_t context = !source->path ? 0
                       : is_whole    ? UINT32_MAX
                                     : MIN(options->context, UINT32_MAX);
    uint64_t gap = !source->path ? UINT32_MAX : options->functions ? GAP_IN_FUNCTION : 1;
    source_region_list regions = {0};
    for (size_t i = file->first; i < file->end; i++) {
        uint32_t line = an->lines.items[i].at.line;
        if (!an->lines.items[i].is_seed)
            continue;
        uint32_t first = line > context ? line - (uint32_t)context : 1;
        if (!regions.count || first > regions.items[regions.count - 1].last + gap + 1)
            VEC_PUSH(&regions, (struct source_region){.first = first});
        struct source_region *region = &regions.items[regions.count - 1];
        region->last = (uint32_t)MAX(MIN(line + context, source->lines.count), line);
        region->heat += an->lines.items[i].heat;
    }
    if (!options->functions)
        VEC_SORT(&regions, compare_regions);
    return regions;
}

struct loop_mark annotation_line_loop(const struct annotation *an,
                                      const struct annotated_line *line) {
    const index_list *chosen = an->options.functions;
    return view_mark_line(an->view, chosen ? chosen->items : &(uint32_t){NO_FUNCTION},
                          chosen ? chosen->count : 1, line->at, NULL);
}
