#include "compat/gprof/reports/reports.h"

#include "base/order/sort.h"

#include <inttypes.h>

enum { LEAD_WIDTH = 12, CALLS_WIDTH = 7 };
enum { RANK_SELF_CALL, RANK_IN_CYCLE };

/* An arc as one line of an entry, with all that sorting and printing it takes. */
struct arc_line {
    uint64_t rank; /* RANK_SELF_CALL, RANK_IN_CYCLE, or above them the key of the arc's cost */
    struct call_arc arc;
    struct citation other;
};

struct arc_order {
    uint64_t rank, calls;
};

struct graph_printer {
    struct gprof_subject *s;
    const struct call_graph *g;
    struct printout *printout;
    int self_width, children_width;
    double total;
    VEC(struct arc_line) lines;
    VEC(struct arc_order) keys;
    VEC(uint32_t) ids;
};

static void put_times(const struct graph_printer *p, double self, double children) {
    printout_spaces(p->printout, 1);
    printout_fixed(p->printout, p->self_width, 2, self / p->s->unit.rate);
    printout_spaces(p->printout, 1);
    printout_fixed(p->printout, p->children_width, 2, children / p->s->unit.rate);
}

/* "  12+3  " or "  12/30 ". Without a sign, there is no second number. */
static void put_calls(const struct graph_printer *p, uint64_t first, char sign, uint64_t second) {
    if (!p->s->has_call_counts) {
        printout_spaces(p->printout, 2 * (1 + CALLS_WIDTH));
        return;
    }
    printout_spaces(p->printout, 1);
    printout_count(p->printout, CALLS_WIDTH, first);
    if (sign) {
        printout_write(p->printout, &sign, 1);
        printout_count(p->printout, -CALLS_WIDTH, second);
    } else {
        printout_spaces(p->printout, 1 + CALLS_WIDTH);
    }
}

static void put_node_calls(const struct graph_printer *p, const struct call_node *node) {
    put_calls(p, node->sharing_calls, node->inner_calls ? '+' : 0, node->inner_calls);
}

static void put_lead(const struct graph_printer *p, uint32_t id) {
    const struct call_node *node = &p->g->nodes[id];
    uint32_t number = p->s->numbers[id];
    int digits =
        1 + (number > 9) + (number > 99) + (number > 999) + (number > 9999) + (number > 99999);
    printout_put(p->printout, "[");
    printout_count(p->printout, 0, number);
    /* gprof cuts a number of five digits short, to "[12345". Cutting a longer one would falsify it.
     */
    printout_put(p->printout, digits == 5 ? "" : "]");
    printout_spaces(p->printout, MAX(5 - digits, 1));
    printout_fixed(p->printout, 5, 1, 100 * (node->kept_self + node->kept_children) / p->total);
    put_times(p, node->kept_self, node->kept_children);
}

static void put_name(const struct graph_printer *p, int indent, const struct citation *citation) {
    printout_spaces(p->printout, indent);
    printout_write(p->printout, citation->text, citation->length);
}

static void print_arc(const struct graph_printer *p, const struct arc_line *line,
                      uint64_t sharing_calls) {
    const struct call_arc *arc = &line->arc;
    if (line->rank <= RANK_IN_CYCLE || arc->is_cut) {
        printout_spaces(p->printout, LEAD_WIDTH + 2 + p->self_width + p->children_width);
        put_calls(p, arc->calls, 0, 0);
    } else {
        printout_spaces(p->printout, LEAD_WIDTH);
        put_times(p, arc->self, arc->children);
        put_calls(p, arc->calls, '/', sharing_calls);
    }
    put_name(p, 5, &line->other);
}

static int compare_lines(const void *context, uint32_t left, uint32_t right) {
    const struct arc_order *keys = context;
    return keys[left].rank != keys[right].rank ? COMPARE(keys[left].rank, keys[right].rank)
                                               : COMPARE(keys[left].calls, keys[right].calls);
}

/* Most lists are short, and counting each line's place takes no branch that could be mispredicted.
 */
static void sort_lines(const struct arc_order *keys, uint32_t *ids, uint32_t count) {
    enum { MOST_COUNTED = 24 };
    if (count > MOST_COUNTED) {
        for (uint32_t i = 0; i < count; i++)
            ids[i] = i;
        sort_ids(ids, count, compare_lines, keys);
        return;
    }
    uint8_t places[MOST_COUNTED] = {0};
    for (uint32_t i = 1; i < count; i++) {
        uint8_t place = 0;
        for (uint32_t j = 0; j < i; j++) {
            bool is_before = (keys[i].rank < keys[j].rank) |
                             ((keys[i].rank == keys[j].rank) & (keys[i].calls < keys[j].calls));
            places[j] += is_before;
            place += !is_before;
        }
        places[i] = place;
    }
    for (uint32_t i = 0; i < count; i++)
        ids[places[i]] = i;
}

/* The costliest arcs stand next to the function. Tied ones stay in the order of the file. */
static void print_arcs(struct graph_printer *p, uint32_t routine, bool are_callers) {
    struct id_span arcs = arc_list(are_callers ? &p->g->in : &p->g->out, routine);
    const struct citation *own = subject_citation(p->s, routine);
    VEC_RESERVE(&p->lines, arcs.count);
    VEC_RESERVE(&p->keys, arcs.count);
    VEC_RESERVE(&p->ids, arcs.count);
    uint64_t reversal = are_callers ? 0 : UINT64_MAX;
    /* Each step of arc, citation and text misses the cache. Short loops let the misses overlap. */
    for (uint32_t i = 0; i < arcs.count; i++) {
        const struct call_arc *arc = &p->g->arcs.items[arcs.ids[arcs.count - 1 - i]];
        __builtin_prefetch(&p->s->citations[are_callers ? arc->caller : arc->callee]);
        p->lines.items[i].arc = *arc;
    }
    for (uint32_t i = 0; i < arcs.count; i++) {
        struct arc_line *line = &p->lines.items[i];
        uint32_t other = are_callers ? line->arc.caller : line->arc.callee;
        line->other = *subject_citation(p->s, other);
        __builtin_prefetch(line->other.text);
        line->rank = other == routine ? RANK_SELF_CALL
                     : line->other.component == own->component
                         ? RANK_IN_CYCLE
                         : cost_key(line->arc.self + line->arc.children);
        p->keys.items[i] = (struct arc_order){line->rank ^ reversal, line->arc.calls ^ reversal};
    }
    sort_lines(p->keys.items, p->ids.items, arcs.count);
    for (uint32_t i = 0; i < arcs.count; i++) {
        const struct arc_line *line = &p->lines.items[p->ids.items[i]];
        print_arc(p, line, (are_callers ? own : &line->other)->sharing_calls);
    }
}

static void print_function(struct graph_printer *p, uint32_t routine) {
    const struct call_node *node = &p->g->nodes[routine];
    if (!arc_list(&p->g->in, routine).count) {
        printout_spaces(p->printout, LEAD_WIDTH + 2 + p->self_width + p->children_width + 21);
        printout_put(p->printout, "<spontaneous>\n");
    }
    print_arcs(p, routine, true);
    put_lead(p, routine);
    if (node->calls || node->inner_calls)
        put_node_calls(p, node);
    else
        printout_spaces(p->printout, 2 * (1 + CALLS_WIDTH));
    put_name(p, 1, subject_citation(p->s, routine));
    print_arcs(p, routine, false);
}

static int compare_members(const void *context, uint32_t left, uint32_t right) {
    const struct call_graph *g = context;
    const struct call_node *a = &g->nodes[left], *b = &g->nodes[right];
    int order = COMPARE(b->kept_self + b->kept_children, a->kept_self + a->kept_children);
    return order ? order : COMPARE(b->calls + b->inner_calls, a->calls + a->inner_calls);
}

static void print_cycle(struct graph_printer *p, uint32_t id) {
    const struct call_node *cycle = &p->g->nodes[id];
    put_lead(p, id);
    put_node_calls(p, cycle);
    printout_printf(p->printout, " <cycle %u as a whole>%c[%u]\n", cycle->cycle,
                    p->s->settings->is_bsd ? '\t' : ' ', p->s->numbers[id]);
    struct id_span members = call_graph_members(p->g, cycle->component);
    VEC_RESERVE(&p->ids, members.count);
    memcpy(p->ids.items, members.ids, members.count * sizeof *members.ids);
    sort_ids(p->ids.items, members.count, compare_members, p->g);
    for (uint32_t i = 0; i < members.count; i++) {
        const struct call_node *member = &p->g->nodes[p->ids.items[i]];
        printout_spaces(p->printout, LEAD_WIDTH);
        put_times(p, member->kept_self, member->kept_children);
        put_node_calls(p, member);
        put_name(p, 5, subject_citation(p->s, p->ids.items[i]));
    }
}

static void print_heading(struct graph_printer *p) {
    const struct gprof_settings *settings = p->s->settings;
    int extra = p->s->unit.extra_width;
    printout_begin_report(p->printout);
    if (!settings->traditional)
        printout_put(p->printout, settings->brief
                                      ? "\t\t\tCall graph\n\n"
                                      : "\t\t     Call graph (explanation follows)\n\n");
    print_granularity(p->s, p->total, p->printout);
    if (p->total <= 0) {
        printout_put(p->printout, " no time propagated\n\n");
        p->total = 1;
    }
    if (!settings->traditional) {
        printout_printf(p->printout, "index %% time %*s  %*s    called     name\n", 7 + extra,
                        "self", 8 + extra, "children");
        return;
    }
    printout_printf(p->printout, "%*s       parents \n", 46 + 2 * extra, "called/total");
    printout_printf(p->printout, "index  %%time %*s %*s  called+self    name    \tindex\n",
                    7 + extra, "self", 11 + extra,
                    settings->is_bsd ? "descendents" : "descendants");
    printout_printf(p->printout, "%*s       children\n\n", 46 + 2 * extra, "called/total");
}

static bool has_entry(const struct gprof_subject *s, uint32_t id) {
    const struct call_node *node = &s->graph.nodes[id];
    if (s->by_line && (id >= s->graph.function_count || !s->routines.list.items[id].is_function))
        return false;
    return node->is_printed && (s->settings->shows_unused || node->calls || node->inner_calls ||
                                node->kept_self != 0 || node->kept_children != 0);
}

/* Entries come in order of cost, which is none in memory. Each step of this needs the one before.
 */
PREFETCHER prefetch_entries(const struct graph_printer *p, const uint32_t *next, uint32_t count) {
    const struct call_graph *g = p->g;
    const struct arc_lists *sides[] = {&g->in, &g->out};
    if (count < 4 || MAX(next[1], MAX(next[2], next[3])) >= g->function_count)
        return;
    __builtin_prefetch(&g->nodes[next[3]]);
    __builtin_prefetch(&g->nodes[next[3]].is_printed);
    __builtin_prefetch(&p->s->citations[next[3]]);
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        __builtin_prefetch(&sides[side]->first[next[3]]);
        __builtin_prefetch(arc_list(sides[side], next[2]).ids);
        call_graph_prefetch(g, arc_list(sides[side], next[1]));
    }
}

void print_call_graph(struct gprof_subject *s, struct printout *printout) {
    bool traditional = s->settings->traditional;
    struct graph_printer p = {.s = s,
                              .g = &s->graph,
                              .printout = printout,
                              .self_width = 7 + s->unit.extra_width,
                              .children_width = (traditional ? 11 : 7) + s->unit.extra_width,
                              .total = s->graph.kept_total};
    if (traditional && !s->settings->brief) {
        printout_put(printout, "\n\n\ncall graph profile:\n");
        print_graph_legend(s, printout);
    }
    print_heading(&p);
    /* Making the citations in order of address is several times faster than on demand. */
    for (uint32_t i = 0; i < p.g->function_count; i++)
        if (p.g->nodes[i].is_printed && arc_list(&p.g->out, i).count)
            subject_citation(s, i);
    for (uint32_t place = 0; place < p.g->function_count + p.g->cycle_count; place++) {
        uint32_t id = s->order[place];
        if (!has_entry(s, id))
            continue;
        prefetch_entries(&p, s->order + place, p.g->function_count + p.g->cycle_count - place);
        if (id < p.g->function_count)
            print_function(&p, id);
        else
            print_cycle(&p, id);
        printout_put(printout, traditional ? "\n-----------------------------------------------\n\n"
                                           : "-----------------------------------------------\n");
    }
    if (!traditional && !s->settings->brief)
        print_graph_legend(s, printout);
    VEC_FREE(&p.lines);
    VEC_FREE(&p.keys);
    VEC_FREE(&p.ids);
}

void print_cuts(struct gprof_subject *s, struct printout *printout) {
    if (!s->settings->largest_cycle) {
        printout_put(printout, "\n");
        return;
    }
    printout_printf(printout,
                    "\n\nThe following arcs were deleted from the propagation calculation\n"
                    "to reduce the maximum cycle size to %" PRIu64 ":\n",
                    s->settings->largest_cycle);
    for (size_t i = 0; i < s->cuts.count; i++) {
        const struct call_arc *arc = &s->graph.arcs.items[s->cuts.items[i]];
        printout_printf(printout, "\t%s to %s with %" PRIu64 " calls\n",
                        subject_label(s, arc->caller), subject_label(s, arc->callee), arc->calls);
    }
    printout_put(printout, s->cuts.count ? "\f\n" : "\tNone\n\n");
}
