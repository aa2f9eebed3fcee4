/* What only the end of a Callgrind file can tell: who the callees are, the values of derived
 * events, whether calls and depths can be trusted, and whether anything is missing. */
#include "formats/callgrind/parser.h"

#include "base/rust_library.h"
#include "base/text.h"
#include "formats/callgrind_name.h"
#include "formats/callgrind_writer.h"
#include "graph/cycles.h"

static const struct function_key *key_of(const struct callgrind_parser *r, size_t row) {
    return table_key(&r->functions, row);
}

static bool is_defined(const struct callgrind_parser *r, size_t row) {
    return table_values(&r->functions, row)[FUNCTION_LAST_UNIT] != 0;
}

/* Cachegrind does not say which of a function's files is its own. Take the costliest, and a source
 * file before any header. */
static void choose_files(struct callgrind_parser *r, struct func *funcs) {
    static const char *const sources[] = {".c", ".cc", ".cpp", ".cxx", ".C", ".S", ".f90", ".go"};
    struct table costs = table_make(sizeof(struct place), 1);
    for (size_t row = 0; row < r->p->self.count; row++) {
        const struct self_key *self = table_key(&r->p->self, row);
        struct place key = {.func = self->place.func, .file = self->place.file};
        profile_add_values(r->p, &costs, table_intern(&costs, &key), 0,
                           table_values(&r->p->self, row), 1);
    }
    struct choice {
        int rank;
        int64_t cost;
    } *best = xcalloc(r->functions.count, sizeof *best);
    for (size_t row = 0; row < costs.count; row++) {
        const struct place *key = table_key(&costs, row);
        const char *path = profile_text(r->p, key->file);
        struct choice choice = {is_rust_library(path) ? 1 : 2, *table_values(&costs, row)};
        for (size_t i = 0; i < COUNT_OF(sources); i++)
            choice.rank += text_ends_with(path, sources[i]);
        struct choice *held = &best[key->func.index];
        if (choice.rank > held->rank || (choice.rank == held->rank && choice.cost > held->cost)) {
            *held = choice;
            funcs[key->func.index].file = key->file;
        }
    }
    free(best);
    table_free(&costs);
}

/* pprof's call trees number the copies of a callee, "name [1/2]", but not their definitions. */
static str_id without_copy_number(struct callgrind_parser *r, str_id name) {
    const char *text = profile_text(r->p, name), *open = strrchr(text, '[');
    if (!open || open == text || open[-1] != ' ' || !strchr(open, '/') ||
        strcmp(open + 1 + strspn(open + 1, "0123456789/"), "]") != 0)
        return name;
    return strings_intern(&r->p->strings, text, (size_t)(open - 1 - text));
}

/* Xdebug 2.0 leaves out a callee's file and pprof its object, which makes it seem another function
 * than the one defined. Sets `same[row]` to the only definition that fits, or to `row`. */
static void match_callees(struct callgrind_parser *r, uint32_t *same) {
    enum { AMBIGUOUS = -1 };
    const str_id any_file = {UINT32_MAX};
    struct table definitions = table_make(sizeof(struct function_key), 1);
    bool lacks_any = false;
    for (uint32_t row = 0; row < r->functions.count; row++) {
        same[row] = row;
        lacks_any |= row && !is_defined(r, row) && r->producer != PRODUCER_CALLGRIND;
    }
    for (uint32_t row = 1; lacks_any && row < r->functions.count; row++) {
        if (!is_defined(r, row))
            continue;
        const str_id files[] = {key_of(r, row)->file, any_file};
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            struct function_key key = {.name = key_of(r, row)->name, .file = files[i]};
            uint32_t entry = table_intern(&definitions, &key);
            int64_t *definition = table_values(&definitions, entry);
            *definition = *definition ? AMBIGUOUS : (int64_t)row;
        }
    }
    for (uint32_t row = 1; definitions.count && row < r->functions.count; row++) {
        if (is_defined(r, row))
            continue;
        struct function_key in_file = {.name = without_copy_number(r, key_of(r, row)->name),
                                       .file = key_of(r, row)->file};
        struct function_key anywhere = {.name = in_file.name, .file = any_file};
        uint32_t entry;
        if ((table_find(&definitions, &in_file, &entry) ||
             table_find(&definitions, &anywhere, &entry)) &&
            *table_values(&definitions, entry) != AMBIGUOUS)
            same[row] = (uint32_t)*table_values(&definitions, entry);
    }
    table_free(&definitions);
}

/* Fills `funcs` for each row of r->functions, and gives the depths and contexts of one function
 * the same first line and the same number in `families`. Returns how many numbers there are. */
static size_t describe_functions(struct callgrind_parser *r, struct func *funcs,
                                 uint32_t *families) {
    enum { CALLED_LINE, FIRST_LINE };
    struct table lines = table_make(sizeof(struct function_key), 2);
    for (size_t row = 0; row < r->functions.count; row++) {
        struct function_key key = *key_of(r, row);
        callgrind_split_name(r->p, key.name, r->producer == PRODUCER_CALLGRIND, &funcs[row]);
        funcs[row].file = key.file;
        funcs[row].object = profile_add_object(r->p, &(struct object){.path = key.object});
        key.name = funcs[row].name;
        families[row] = table_intern(&lines, &key);
        int64_t *known = table_values(&lines, families[row]);
        const int64_t *own = table_values(&r->functions, row);
        known[CALLED_LINE] = known[CALLED_LINE] ? known[CALLED_LINE] : own[FUNCTION_CALLED_LINE];
        known[FIRST_LINE] = known[FIRST_LINE] ? known[FIRST_LINE] : own[FUNCTION_FIRST_LINE];
    }
    if (r->producer == PRODUCER_CACHEGRIND)
        choose_files(r, funcs);
    for (size_t row = 1; row < r->functions.count && r->producer != PRODUCER_CACHEGRIND; row++) {
        const int64_t *known = table_values(&lines, families[row]);
        funcs[row].line = (uint32_t)(known[CALLED_LINE] ? known[CALLED_LINE] : known[FIRST_LINE]);
    }
    size_t count = lines.count;
    table_free(&lines);
    return count;
}

static bool has_cycle(const struct table *arcs, const uint32_t *families, size_t count) {
    struct arena scratch = {0};
    struct edge *edges = arena_alloc(&scratch, arcs->count, sizeof *edges);
    for (size_t row = 0; row < arcs->count; row++) {
        const struct arc_key *arc = table_key(arcs, row);
        edges[row] = (struct edge){families[arc->site.func.index], families[arc->callee.index]};
    }
    struct adjacency graph = adjacency_make(&scratch, edges, arcs->count, count);
    struct components components = components_find(&graph);
    bool found = components.count < count;
    components_free(&components);
    arena_free(&scratch);
    return found;
}

/* A file does not say whether --separate-recs was on. It was if some name has a depth and no
 * function calls its own outermost level; and with no cycle there is no recursion to separate. */
static bool separates_recursion(const struct callgrind_parser *r, const struct func *funcs,
                                const uint32_t *families, size_t family_count) {
    const struct table *arcs = &r->p->arcs;
    bool has_depth = false;
    for (size_t row = 0; row < arcs->count; row++) {
        const struct arc_key *arc = table_key(arcs, row);
        uint32_t depth = funcs[arc->callee.index].depth;
        if (!depth && families[arc->callee.index] == families[arc->site.func.index])
            return false;
        has_depth |= depth > 0;
    }
    return has_depth || (arcs->count && !has_cycle(arcs, families, family_count));
}

static void renumber(struct table *table, size_t offset, const uint32_t *ids) {
    for (size_t row = 0; row < table->count; row++) {
        func_id *func = (func_id *)(void *)(table->keys + row * table->key_size + offset);
        func->index = ids[func->index];
    }
}

static void add_functions(struct callgrind_parser *r) {
    struct profile *p = r->p;
    size_t count = r->functions.count;
    struct func *funcs = xcalloc(count, sizeof *funcs);
    uint32_t *families = xcalloc(count, sizeof *families), *same = xcalloc(count, sizeof *same);
    uint32_t *ids = xcalloc(count, sizeof *ids);
    size_t family_count = describe_functions(r, funcs, families);
    match_callees(r, same);
    renumber(&p->arcs, offsetof(struct arc_key, callee), same);
    if (separates_recursion(r, funcs, families, family_count))
        p->flags |= PROFILE_HAS_DEPTHS;

    bool is_renumbered = false;
    for (size_t row = 0; row < count; row++) {
        ids[row] = profile_add_func(p, &funcs[same[row]]).index;
        is_renumbered |= ids[row] != row;
    }
    if (is_renumbered) {
        renumber(&p->self, offsetof(struct self_key, place.func), ids);
        renumber(&p->arcs, offsetof(struct arc_key, site.func), ids);
        renumber(&p->arcs, offsetof(struct arc_key, callee), ids);
        renumber(&p->jumps, offsetof(struct jump_key, from.func), ids);
        renumber(&p->jumps, offsetof(struct jump_key, to.func), ids);
    }
    free(funcs);
    free(families);
    free(same);
    free(ids);
}

/* Samplers that write this format have no call counts: they put 0 there, or the cost again. */
static bool counts_calls(const struct callgrind_parser *r) {
    if (r->calls_are_uncounted || r->producer == PRODUCER_CALLGRIND)
        return !r->calls_are_uncounted;
    const char *event = profile_text(r->p, r->p->events[0].name);
    bool all_zero = true, all_costs = strcmp(event, "Hits") == 0 || strchr(event, '(');
    for (size_t row = 0; row < r->p->arcs.count; row++) {
        const int64_t *values = table_values(&r->p->arcs, row);
        all_zero &= values[ARC_CALLS] == 0;
        all_costs &= values[ARC_CALLS] == values[ARC_INCLUSIVE];
    }
    return !all_zero && !all_costs;
}

/* Reads "A + 2 * B - 3 C" into a factor for each event. */
static bool parse_formula(struct profile *p, const char *text, int64_t *factors) {
    for (bool is_first = true; *text; is_first = false) {
        int64_t factor = *text == '-' ? -1 : 1;
        if (*text == '+' || *text == '-')
            text = skip_blanks(text + 1);
        else if (!is_first)
            return false;
        size_t digits = strspn(text, "0123456789");
        if (digits > 9)
            return false;
        factor *= digits ? strtol(text, NULL, 10) : 1;
        text = skip_blanks(text + digits);
        text = skip_blanks(text + (digits && *text == '*'));
        size_t length = strcspn(text, " \t+-*");
        int event =
            profile_find_event(p, profile_text(p, strings_intern(&p->strings, text, length)));
        if (event < 0)
            return false;
        factors[event] += factor;
        text = skip_blanks(text + length);
    }
    return true;
}

static void derive(struct profile *p, struct table *table, size_t first, const int64_t *factors) {
    size_t derived = p->event_count - 1;
    for (size_t row = 0; row < table->count; row++) {
        int64_t *values = table_values(table, row) + first, term;
        for (size_t event = 0; event < derived; event++)
            p->overflowed |= __builtin_mul_overflow(values[event], factors[event], &term) ||
                             __builtin_add_overflow(values[derived], term, &values[derived]);
    }
}

static bool add_derived_event(struct profile *p, const struct event_note *note) {
    int64_t factors[PROFILE_MAX_EVENTS] = {0};
    if (!parse_formula(p, profile_text(p, note->formula), factors))
        return false;
    int event = profile_add_event(p, profile_text(p, note->name));
    if (event < 0)
        return false;
    p->events[event].formula = note->formula;
    derive(p, &p->self, 0, factors);
    derive(p, &p->arcs, ARC_INCLUSIVE, factors);
    return true;
}

static void apply_event_notes(struct callgrind_parser *r) {
    struct profile *p = r->p;
    for (bool progressed = true; progressed;) { /* a formula may use one that is defined later */
        progressed = false;
        for (size_t i = 0; i < r->event_notes.count; i++) {
            const struct event_note *note = &r->event_notes.items[i];
            if (note->formula.index && profile_find_event(p, profile_text(p, note->name)) < 0)
                progressed |= add_derived_event(p, note);
        }
    }
    for (size_t i = 0; i < r->event_notes.count; i++) {
        const struct event_note *note = &r->event_notes.items[i];
        int event = profile_find_event(p, profile_text(p, note->name));
        if (event >= 0)
            p->events[event].description = note->description;
        else if (note->formula.index)
            profile_warn(p, "The event %s of %s is left out: '%s' cannot be worked out from it.",
                         profile_text(p, note->name), r->in->name, profile_text(p, note->formula));
    }
}

static struct event *event_after(struct profile *p, const char *prefix, const char *desc) {
    int event = text_starts_with(desc, prefix) ? profile_find_event(p, desc + strlen(prefix)) : -1;
    return event < 0 ? NULL : &p->events[event];
}

static void mark_accuracy(struct profile *p) {
    for (size_t i = 0; i < p->facts.count; i++) {
        const char *desc = profile_text(p, p->facts.items[i].value);
        struct event *event = event_after(p, CALLGRIND_SAMPLED_DESC, desc);
        if (event)
            event->self = event->inclusive = ACCURACY_SAMPLED;
        else if ((event = event_after(p, CALLGRIND_ESTIMATED_DESC, desc)))
            event->inclusive = ACCURACY_ESTIMATED;
    }
}

/* Producers that state their total only at the top are a little off as a rule. */
static void check_leading_summary(struct callgrind_parser *r) {
    const char *summary = profile_fact(r->p, "summary");
    if (!summary || r->producer != PRODUCER_OTHER || r->parts_have_totals || r->part_count > 1)
        return;
    double stated = strtod(summary, NULL), sum = 0;
    for (size_t row = 0; row < r->p->self.count; row++)
        sum += (double)*table_values(&r->p->self, row);
    if (sum >= 0 && sum < 0.99 * stated)
        profile_warn(r->p,
                     "The cost lines of %s add up to %.1f%% of its 'summary:' line, so it may be "
                     "cut short.",
                     r->in->name, 100 * sum / stated);
}

void parser_finish(struct callgrind_parser *r) {
    struct profile *p = r->p;
    bool expects_end = r->producer != PRODUCER_OTHER || r->parts_have_totals;
    if (r->is_cut_short || r->in->cut_short || r->pending == PENDING_CALL ||
        (expects_end && !r->part_has_end))
        profile_warn(p, "%s is cut short: the figures cover only what is whole in its %s lines.",
                     r->in->name, text_grouped((int64_t)r->in->line_number).text);
    else
        check_leading_summary(r);
    add_functions(r);
    if (counts_calls(r))
        p->flags |= PROFILE_HAS_CALLS;
    if (r->address_position >= 0)
        p->flags |= PROFILE_HAS_ADDRESSES;
    apply_event_notes(r);
    mark_accuracy(p);
    if (r->producer == PRODUCER_CACHEGRIND && !p->arcs.count)
        profile_add_fact(p, "format", "cachegrind");
}
