#include "compat/gprof/reports.h"

#include "base/sort.h"

#include <inttypes.h>

enum { LEAD_WIDTH = 12, CALLS_WIDTH = 7 };

/* An arc as one line of an entry, with all that sorting and printing it takes. */
struct arc_line {
    enum { RANK_SELF_CALL, RANK_IN_CYCLE, RANK_OTHER } rank;
    struct call_arc arc;
};

struct printer {
    struct subject *s;
    const struct call_graph *g;
    struct page *page;
    int self_width, children_width;
    double total;
    VEC(struct arc_line) lines;
    VEC(uint32_t) ids;
};

static void put_times(const struct printer *p, double self, double children) {
    page_spaces(p->page, 1);
    page_fixed(p->page, p->self_width, 2, self / p->s->unit.rate);
    page_spaces(p->page, 1);
    page_fixed(p->page, p->children_width, 2, children / p->s->unit.rate);
}

/* "  12+3  " or "  12/30 ". Without a sign, there is no second number. */
static void put_calls(const struct printer *p, uint64_t first, const char *sign, uint64_t second) {
    if (!p->s->has_call_counts) {
        page_spaces(p->page, 2 * (1 + CALLS_WIDTH));
        return;
    }
    page_spaces(p->page, 1);
    page_count(p->page, CALLS_WIDTH, first);
    if (sign) {
        page_put(p->page, sign);
        page_count(p->page, -CALLS_WIDTH, second);
    } else {
        page_spaces(p->page, 1 + CALLS_WIDTH);
    }
}

static void put_node_calls(const struct printer *p, const struct call_node *node) {
    put_calls(p, node->sharing_calls, node->inner_calls ? "+" : NULL, node->inner_calls);
}

static void put_lead(const struct printer *p, uint32_t id) {
    const struct call_node *node = &p->g->nodes[id];
    char number[16];
    snprintf(number, sizeof number, "[%u]", p->s->numbers[id]);
    /* gprof cuts a number of five digits short, to "[12345". A longer one would be wrong. */
    page_printf(p->page, p->s->numbers[id] < 100000 ? "%-6.6s " : "%s ", number);
    page_fixed(p->page, 5, 1, 100 * (node->kept_self + node->kept_children) / p->total);
    put_times(p, node->kept_self, node->kept_children);
}

static void put_name(const struct printer *p, int indent, uint32_t routine) {
    page_spaces(p->page, indent);
    page_put(p->page, subject_citation(p->s, routine));
}

static void print_arc(const struct printer *p, const struct arc_line *line, uint32_t other) {
    const struct call_arc *arc = &line->arc;
    if (line->rank != RANK_OTHER || arc->is_cut) {
        page_spaces(p->page, LEAD_WIDTH + 2 + p->self_width + p->children_width);
        put_calls(p, arc->calls, NULL, 0);
    } else {
        page_spaces(p->page, LEAD_WIDTH);
        put_times(p, arc->self, arc->children);
        put_calls(p, arc->calls, "/", call_graph_whole(p->g, arc->callee)->sharing_calls);
    }
    put_name(p, 5, other);
}

static int compare_ascending(const void *context, uint32_t left, uint32_t right) {
    const struct arc_line *a = (const struct arc_line *)context + left;
    const struct arc_line *b = (const struct arc_line *)context + right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    int order = COMPARE(a->arc.self + a->arc.children, b->arc.self + b->arc.children);
    return order ? order : COMPARE(a->arc.calls, b->arc.calls);
}

static int compare_descending(const void *context, uint32_t one, uint32_t another) {
    return -compare_ascending(context, one, another);
}

/* The costliest arcs stand next to the function. Tied ones stay in the order of the file. */
static void print_arcs(struct printer *p, struct id_span arcs, bool are_callers) {
    VEC_RESERVE(&p->lines, arcs.count);
    VEC_RESERVE(&p->ids, arcs.count);
    for (uint32_t i = 0; i < arcs.count; i++) {
        struct arc_line *line = &p->lines.items[i];
        line->arc = p->g->arcs.items[arcs.ids[arcs.count - 1 - i]];
        line->rank = line->arc.caller == line->arc.callee    ? RANK_SELF_CALL
                     : call_graph_is_inner(p->g, &line->arc) ? RANK_IN_CYCLE
                                                             : RANK_OTHER;
        p->ids.items[i] = i;
    }
    sort_ids(p->ids.items, arcs.count, are_callers ? compare_ascending : compare_descending,
             p->lines.items);
    for (uint32_t i = 0; i < arcs.count; i++) {
        const struct arc_line *line = &p->lines.items[p->ids.items[i]];
        print_arc(p, line, are_callers ? line->arc.caller : line->arc.callee);
    }
}

static void print_function(struct printer *p, uint32_t routine) {
    const struct call_node *node = &p->g->nodes[routine];
    struct id_span callers = arc_list(&p->g->in, routine);
    if (!callers.count) {
        page_spaces(p->page, LEAD_WIDTH + 2 + p->self_width + p->children_width + 21);
        page_put(p->page, "<spontaneous>\n");
    }
    print_arcs(p, callers, true);
    put_lead(p, routine);
    if (node->calls || node->inner_calls)
        put_node_calls(p, node);
    else
        page_spaces(p->page, 2 * (1 + CALLS_WIDTH));
    put_name(p, 1, routine);
    print_arcs(p, arc_list(&p->g->out, routine), false);
}

static int compare_members(const void *context, uint32_t left, uint32_t right) {
    const struct call_graph *g = context;
    const struct call_node *a = &g->nodes[left], *b = &g->nodes[right];
    int order = COMPARE(b->kept_self + b->kept_children, a->kept_self + a->kept_children);
    return order ? order : COMPARE(b->calls + b->inner_calls, a->calls + a->inner_calls);
}

static void print_cycle(struct printer *p, uint32_t id) {
    const struct call_node *cycle = &p->g->nodes[id];
    put_lead(p, id);
    put_node_calls(p, cycle);
    page_printf(p->page, " <cycle %u as a whole>%c[%u]\n", cycle->cycle,
                p->s->settings->is_bsd ? '\t' : ' ', p->s->numbers[id]);
    struct id_span members = call_graph_members(p->g, cycle->component);
    VEC_RESERVE(&p->ids, members.count);
    memcpy(p->ids.items, members.ids, members.count * sizeof *members.ids);
    sort_ids(p->ids.items, members.count, compare_members, p->g);
    for (uint32_t i = 0; i < members.count; i++) {
        const struct call_node *member = &p->g->nodes[p->ids.items[i]];
        page_spaces(p->page, LEAD_WIDTH);
        put_times(p, member->kept_self, member->kept_children);
        put_node_calls(p, member);
        put_name(p, 5, p->ids.items[i]);
    }
}

static void print_heading(struct printer *p) {
    const struct gprof_settings *settings = p->s->settings;
    int extra = p->s->unit.extra_width;
    page_begin_report(p->page);
    if (!settings->traditional)
        page_put(p->page, settings->brief ? "\t\t\tCall graph\n\n"
                                          : "\t\t     Call graph (explanation follows)\n\n");
    print_granularity(p->s, p->total, p->page);
    if (p->total <= 0) {
        page_put(p->page, " no time propagated\n\n");
        p->total = 1;
    }
    if (!settings->traditional) {
        page_printf(p->page, "index %% time %*s  %*s    called     name\n", 7 + extra, "self",
                    8 + extra, "children");
        return;
    }
    page_printf(p->page, "%*s       parents \n", 46 + 2 * extra, "called/total");
    page_printf(p->page, "index  %%time %*s %*s  called+self    name    \tindex\n", 7 + extra,
                "self", 11 + extra, settings->is_bsd ? "descendents" : "descendants");
    page_printf(p->page, "%*s       children\n\n", 46 + 2 * extra, "called/total");
}

static bool has_entry(const struct subject *s, uint32_t id) {
    const struct call_node *node = &s->graph.nodes[id];
    if (s->by_line && (id >= s->graph.function_count || !s->routines.list.items[id].is_function))
        return false;
    return node->is_printed && (s->settings->shows_unused || node->calls || node->inner_calls ||
                                node->kept_self != 0 || node->kept_children != 0);
}

void print_call_graph(struct subject *s, struct page *page) {
    bool traditional = s->settings->traditional;
    struct printer p = {.s = s,
                        .g = &s->graph,
                        .page = page,
                        .self_width = 7 + s->unit.extra_width,
                        .children_width = (traditional ? 11 : 7) + s->unit.extra_width,
                        .total = s->graph.kept_total};
    if (traditional && !s->settings->brief) {
        page_put(page, "\n\n\ncall graph profile:\n");
        print_graph_legend(s, page);
    }
    print_heading(&p);
    for (uint32_t place = 0; place < p.g->function_count + p.g->cycle_count; place++) {
        uint32_t id = s->order[place];
        if (!has_entry(s, id))
            continue;
        if (id < p.g->function_count)
            print_function(&p, id);
        else
            print_cycle(&p, id);
        page_put(page, traditional ? "\n-----------------------------------------------\n\n"
                                   : "-----------------------------------------------\n");
    }
    if (!traditional && !s->settings->brief)
        print_graph_legend(s, page);
    VEC_FREE(&p.lines);
    VEC_FREE(&p.ids);
}

void print_cuts(struct subject *s, struct page *page) {
    if (!s->settings->largest_cycle) {
        page_put(page, "\n");
        return;
    }
    page_printf(page,
                "\n\nThe following arcs were deleted from the propagation calculation\n"
                "to reduce the maximum cycle size to %" PRIu64 ":\n",
                s->settings->largest_cycle);
    for (size_t i = 0; i < s->cuts.count; i++) {
        const struct call_arc *arc = &s->graph.arcs.items[s->cuts.items[i]];
        page_printf(page, "\t%s to %s with %" PRIu64 " calls\n", subject_label(s, arc->caller),
                    subject_label(s, arc->callee), arc->calls);
    }
    page_put(page, s->cuts.count ? "\f\n" : "\tNone\n\n");
}
