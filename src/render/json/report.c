/* The members that every JSON report has. docs/report.md describes them. */
#include "render/text/view.h"

#include "analysis/metrics.h"

enum { JSON_VERSION = 1 };

static void write_costs(const struct view *v, const char *key, const int64_t *costs) {
    json_begin_object(v->page->json, key);
    for (size_t i = 0; i < v->event_count; i++)
        json_int(v->page->json, view_event_name(v, v->events[i]), costs[v->events[i]]);
    json_end_object(v->page->json);
}

static void write_event_names(const struct view *v, const char *key, event_set events) {
    json_begin_array(v->page->json, key);
    for (size_t i = 0; i < v->event_count; i++)
        if (event_set_has(events, v->events[i]))
            json_string(v->page->json, NULL, view_event_name(v, v->events[i]));
    json_end_array(v->page->json);
}

static void write_event_details(const struct view *v) {
    struct json *json = v->page->json;
    json_begin_object(json, "event_details");
    for (size_t i = 0; i < v->event_count; i++) {
        const struct event *event = &v->a->profile->events[v->events[i]];
        json_begin_object(json, view_text(v, event->name));
        json_string(json, "description",
                    event->description.index ? view_text(v, event->description) : NULL);
        json_string(json, "formula", event->formula.index ? view_text(v, event->formula) : NULL);
        json_string(json, "accuracy", accuracy_names[event->self]);
        json_count(json, "period", event->period > 0 ? event->period : -1);
        json_bool(json, "has_inclusive", event_set_has(v->a->with_inclusive, v->events[i]));
        json_bool(json, "has_stacks", event_set_has(v->a->with_stacks, v->events[i]));
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_rates(const struct view *v, const int64_t *costs) {
    struct rate rates[MAX_RATES];
    size_t count = metrics_rates(v->a->profile, rates);
    if (!count)
        return;
    json_begin_object(v->page->json, "miss_percent");
    for (size_t i = 0; i < count; i++) {
        double accesses = (double)metrics_sum(rates[i].accesses, costs);
        if (accesses > 0)
            json_double(v->page->json, rates[i].key,
                        100 * (double)metrics_sum(rates[i].misses, costs) / accesses);
        else
            json_null(v->page->json, rates[i].key);
    }
    json_end_object(v->page->json);
}

/* Of a key that repeats, the first value stands. */
static void write_facts(const struct view *v) {
    const struct profile *p = v->a->profile;
    struct table seen = table_make(sizeof(str_id), 0);
    json_begin_object(v->page->json, "facts");
    for (size_t i = 0; i < p->facts.count; i++) {
        if (table_add_new(&seen, &p->facts.items[i].key))
            json_string(v->page->json, view_text(v, p->facts.items[i].key),
                        view_text(v, p->facts.items[i].value));
    }
    json_end_object(v->page->json);
    table_free(&seen);
}

void view_json_header(struct view *v) {
    const struct profile *p = v->a->profile;
    struct json *json = v->page->json;
    json_int(json, "version", JSON_VERSION);
    write_event_names(v, "events", ~(event_set)0);
    write_costs(v, "totals", v->a->totals);
    write_rates(v, v->a->totals);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < p->warnings.count; i++)
        json_string(json, NULL, view_text(v, p->warnings.items[i]));
    json_end_array(json);
    write_event_details(v);
    write_facts(v);
}

static void write_margins(const struct view *v, const char *key, const int64_t *costs) {
    bool is_open = false;
    for (size_t i = 0; i < v->event_count; i++) {
        size_t event = v->events[i];
        int64_t total = v->a->totals[event];
        double margin = metrics_margin(&v->a->profile->events[event], costs[event], total);
        if (margin < 0)
            continue;
        if (!is_open)
            json_begin_object(v->page->json, key);
        is_open = true;
        json_int(v->page->json, view_event_name(v, event), (int64_t)(margin * (double)total));
    }
    if (is_open)
        json_end_object(v->page->json);
}

static void write_function(const struct view *v, uint32_t index) {
    const struct node *node = view_node(v, index);
    struct json *json = v->page->json;
    json_begin_object(json, NULL);
    json_int(json, "id", index);
    json_string(json, "name", node->name);
    json_string(json, "file", node->file);
    json_count(json, "line", node->line ? (int64_t)node->line : -1);
    json_string(json, "object", node->object);
    json_bool(json, "inlined", node->inlined);
    json_bool(json, "recursive", node->recursive);
    json_count(json, "calls", node->calls);
    write_costs(v, "self", node->cost.self);
    write_costs(v, "self_with_inlined", node->self_with_inlined);
    write_costs(v, "inclusive", node->cost.inclusive);
    write_event_names(v, "estimated", node->cost.estimated | ~v->a->with_inclusive);
    write_margins(v, "self_margin", node->cost.self);
    write_margins(v, "inclusive_margin", node->cost.inclusive);
    write_rates(v, node->cost.self);
    double speed = metrics_speed(v->a->profile, node->cost.self);
    if (speed > 0)
        json_double(json, "instructions_per_ns", speed);
    json_end_object(json);
}

static void write_arc(const struct view *v, const struct node_arc *arc) {
    struct json *json = v->page->json;
    json_begin_object(json, NULL);
    json_string(json, "caller", view_node(v, arc->caller)->name);
    json_string(json, "callee", view_node(v, arc->callee)->name);
    json_int(json, "caller_id", arc->caller);
    json_int(json, "callee_id", arc->callee);
    json_bool(json, "inlined", view_node(v, arc->callee)->inlined);
    json_count(json, "calls", arc->calls);
    write_costs(v, "inclusive", arc->inclusive);
    write_costs(v, "raw_inclusive", arc->raw);
    write_event_names(v, "estimated", arc->estimated | ~v->a->with_inclusive);
    json_end_object(json);
}

void view_json_graph(struct view *v, size_t top) {
    const struct analysis *a = v->a;
    index_list ranked = view_rank_nodes(v, v->sort);
    bool *listed = xcalloc(a->nodes.count, sizeof *listed);
    json_begin_array(v->page->json, "functions");
    for (size_t i = 0; i < MIN(ranked.count, top); i++) {
        write_function(v, ranked.items[i]);
        listed[ranked.items[i]] = true;
    }
    json_end_array(v->page->json);
    json_begin_array(v->page->json, "arcs");
    for (size_t i = 0; i < a->arcs.count; i++)
        if (listed[a->arcs.items[i].caller] && listed[a->arcs.items[i].callee])
            write_arc(v, &a->arcs.items[i]);
    json_end_array(v->page->json);
    free(listed);
    VEC_FREE(&ranked);
}
