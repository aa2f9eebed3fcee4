/* The call graph for Graphviz. */
#include "export/export.h"

#include "base/text.h"
#include "render/shorten.h"

#include <math.h>

enum { NAME_WIDTH = 60, TITLE_WIDTH = 100, TOOLTIP_WIDTH = 1000 };

struct graph {
    FILE *out;
    const struct analysis *a;
    size_t event;
    double whole; /* what 100% is */
    bool *is_shown;
    size_t shown_count;
    bool has_estimates;
};

/* Inside a quoted string Graphviz still reads backslash escapes and HTML entities. */
static void put_text(FILE *out, const char *text, shortener *shorten, size_t width) {
    struct buffer printable = {0}, fitted = {0};
    text_append_printable(&printable, text);
    shorten(&fitted, buffer_text(&printable), width);
    for (const char *c = buffer_text(&fitted); *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc('\\', out);
        if (*c == '&')
            fputs("&amp;", out);
        else
            fputc(*c, out);
    }
    buffer_free(&printable);
    buffer_free(&fitted);
}

static double percent(const struct graph *g, int64_t cost) {
    return g->whole ? 100 * (double)cost / g->whole : 0;
}

static void put_cost(struct graph *g, const char *caption, int64_t cost, event_set estimated) {
    bool is_estimate = event_set_has(estimated, g->event);
    g->has_estimates |= is_estimate;
    fprintf(g->out, "%s%s%s (%.2f%%)", caption, is_estimate ? "~" : "", text_grouped(cost).text,
            percent(g, cost));
}

static void put_calls(const struct graph *g, int64_t calls) {
    if (calls > 0)
        fprintf(g->out, "\\n%s call%s", text_grouped(calls).text, calls == 1 ? "" : "s");
}

/* From 0 to 1, with the small shares spread out. */
static double heat(const struct graph *g, int64_t cost) {
    return sqrt(MIN(fabs(percent(g, cost)) / 100, 1));
}

static void put_node(struct graph *g, uint32_t index) {
    const struct node *node = &g->a->nodes.items[index];
    int64_t self = node->cost.self[g->event], inclusive = node->cost.inclusive[g->event];
    fprintf(g->out, "  n%u [label=\"", index);
    put_text(g->out, node->name, shorten_name, NAME_WIDTH);
    fputs(node->inlined ? " (inlined)" : "", g->out);
    put_cost(g, "\\nself ", self, node->cost.self_estimated);
    if (inclusive != self)
        put_cost(g, "\\ninclusive ", inclusive, node->cost.estimated);
    put_calls(g, node->calls);
    fputs("\", tooltip=\"", g->out);
    put_text(g->out, node->name, shorten_text, TOOLTIP_WIDTH);
    fprintf(g->out, "\", fillcolor=\"0.04 %.2f 1\", fontsize=%.0f%s];\n", 0.7 * heat(g, self),
            11 + 9 * heat(g, self), node->inlined ? ", style=\"filled,rounded,dashed\"" : "");
}

static void put_arc(struct graph *g, const struct node_arc *arc) {
    int64_t cost = arc->inclusive[g->event];
    fprintf(g->out, "  n%u -> n%u [label=\"", arc->caller, arc->callee);
    put_cost(g, " ", cost, arc->estimated);
    put_calls(g, arc->calls);
    fprintf(g->out, "\", penwidth=%.1f%s];\n", 1 + 4 * heat(g, cost),
            g->a->nodes.items[arc->callee].inlined ? ", style=dashed" : "");
}

/* A function keeps its costliest arc from another that is shown, so that none floats free. */
static void put_arcs_into(struct graph *g, uint32_t node, double threshold) {
    const struct analysis *a = g->a;
    const struct node_arc *best = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = a->first_in[node]; i < a->first_in[node + 1]; i++) {
            const struct node_arc *arc = &a->arcs.items[a->in_arcs[i]];
            int64_t cost = arc->inclusive[g->event];
            if (!g->is_shown[arc->caller])
                continue;
            if (pass == 0 && arc->caller != node && (!best || cost > best->inclusive[g->event]))
                best = arc;
            if (pass == 1 && (arc == best || fabs(percent(g, cost)) >= threshold))
                put_arc(g, arc);
        }
    }
}

static void put_title(const struct graph *g, const struct export_options *options) {
    const struct profile *p = g->a->profile;
    const char *command = profile_fact(p, "command");
    fputs("  label=\"", g->out);
    if (command) {
        put_text(g->out, command, shorten_text, TITLE_WIDTH);
        fputs("\\l", g->out);
    }
    fprintf(g->out, "Total: %s ", text_grouped(g->a->totals[g->event]).text);
    put_text(g->out, profile_text(p, p->events[g->event].name), shorten_text, TITLE_WIDTH);
    fputs(p->events[g->event].self == ACCURACY_SAMPLED ? ", sampled\\l" : "\\l", g->out);
    if (g->shown_count < g->a->nodes.count)
        fprintf(g->out, "Showing %zu of %zu functions: those with at least %g%% of the total.\\l",
                g->shown_count, g->a->nodes.count, options->node_threshold);
    if (options->edge_threshold > 0 && g->a->arcs.count)
        fprintf(g->out, "Arcs under %g%% may be left out.\\l", options->edge_threshold);
    if (g->has_estimates)
        fputs("A figure with ~ is an estimate.\\l", g->out);
    for (size_t i = 0; i < p->warnings.count; i++) {
        put_text(g->out, profile_text(p, p->warnings.items[i]), shorten_text, TOOLTIP_WIDTH);
        fputs("\\l", g->out);
    }
    fputs("\";\n", g->out);
}

enum stack_accuracy export_dot(FILE *out, const struct analysis *a,
                               const struct export_options *options) {
    struct graph g = {.out = out,
                      .a = a,
                      .event = options->event,
                      .whole = (double)a->sizes[options->event],
                      .is_shown = xcalloc(a->nodes.count, sizeof *g.is_shown)};
    fputs("digraph profile {\n"
          "  graph [fontname=\"Helvetica\", labelloc=t, labeljust=l];\n"
          "  node [fontname=\"Helvetica\", shape=box, style=\"filled,rounded\"];\n"
          "  edge [fontname=\"Helvetica\", fontsize=10, color=\"gray40\"];\n",
          out);
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        int64_t cost = a->nodes.items[node].cost.inclusive[g.event];
        g.is_shown[node] = g.whole ? fabs(percent(&g, cost)) >= options->node_threshold
                                   : cost || !options->node_threshold;
        g.shown_count += g.is_shown[node];
        if (g.is_shown[node])
            put_node(&g, node);
    }
    for (uint32_t node = 0; node < a->nodes.count; node++)
        if (g.is_shown[node])
            put_arcs_into(&g, node, options->edge_threshold);
    put_title(&g, options);
    fputs("}\n", out);
    free(g.is_shown);
    return STACKS_RECORDED;
}
