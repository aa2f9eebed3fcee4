#include "export/export.h"

#include "base/text.h"
#include "formats/protobuf.h"
#include "formats/stack_input.h"

#include <assert.h>
#include <zlib.h>

enum { FLUSH_SIZE = 256 << 10 };

/* pprof keeps a line of a function and of all that is inlined there in one location. */
struct pprof_location {
    uint32_t outer; /* the location that this is inlined into, or 0 */
    uint32_t node;
    str_id file;
    uint32_t line;
};

/* A function has one file in pprof, so it is listed again for each file that has lines of it. */
struct function {
    uint32_t node;
    str_id file;
};

struct pprof_writer {
    const struct analysis *a;
    const struct profile *p;
    FILE *out;
    z_stream gzip;
    struct buffer file, message, inner, text;
    struct strings strings;
    /* Ids are row numbers, so row 0 of each is a filler. A location's value tells if it is used. */
    struct table locations, functions, mappings;
    struct table samples; /* sample_key: a cost for each event */
};

static void flush(struct pprof_writer *w, int mode) {
    w->gzip.next_in = (Bytef *)w->file.items;
    w->gzip.avail_in = (uInt)w->file.count;
    do {
        Bytef packed[16 << 10];
        w->gzip.next_out = packed;
        w->gzip.avail_out = sizeof packed;
        deflate(&w->gzip, mode);
        fwrite(packed, 1, sizeof packed - w->gzip.avail_out, w->out);
    } while (!w->gzip.avail_out);
    w->file.count = 0;
}

static void put_record(struct pprof_writer *w, enum pprof_profile_field field) {
    proto_put_message(&w->file, field, &w->message);
    if (w->file.count >= FLUSH_SIZE)
        flush(w, Z_NO_FLUSH);
}

/* Strings must be UTF-8, and pprof prints them on a terminal as they are. */
static uint32_t string_index(struct pprof_writer *w, const char *prefix, const char *text) {
    w->text.count = 0;
    buffer_puts(&w->text, prefix);
    text_append_printable(&w->text, text);
    return strings_intern(&w->strings, buffer_text(&w->text), w->text.count).index;
}

static void put_string(struct pprof_writer *w, unsigned field, const char *text) {
    proto_put_number(&w->message, field, string_index(w, "", text));
}

static const char *unit_of(const struct profile *p, const struct event *event) {
    const char *name = profile_text(p, event->name);
    const char *description = profile_text(p, event->description);
    if (text_starts_with(description, name) && text_starts_with(description + strlen(name), " in "))
        return description + strlen(name) + strlen(" in "); /* as the pprof reader keeps it */
    return text_ends_with(name, "_ns") ? "nanoseconds" : "count";
}

static void put_value_type(struct pprof_writer *w, enum pprof_profile_field field, size_t event) {
    put_string(w, PPROF_VALUE_TYPE, profile_text(w->p, w->p->events[event].name));
    put_string(w, PPROF_VALUE_UNIT, unit_of(w->p, &w->p->events[event]));
    put_record(w, field);
}

/* A location, below the sample of the nearest real call. */
struct sample_key {
    uint32_t caller, location;
};

static uint32_t sample_at(struct pprof_writer *w, struct sample_key above, uint32_t node,
                          str_id file, uint32_t line) {
    struct pprof_location location = {above.location, node, file, line};
    struct sample_key key = {above.caller, table_intern(&w->locations, &location)};
    return table_intern(&w->samples, &key);
}

/* A tree node's parent, at the line that leads to the node, is a frame of pprof's. */
static enum stack_accuracy add_samples(struct pprof_writer *w, size_t event) {
    struct call_tree tree;
    enum stack_accuracy accuracy = export_stacks(&tree, w->a, event, true);
    const struct tree_node *nodes = tree.nodes.items;
    struct sample_key *above = xcalloc(tree.nodes.count, sizeof *above);
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct tree_node *t = &nodes[i];
        uint32_t sample = t->parent ? sample_at(w, above[t->parent], nodes[t->parent].node,
                                                t->call_file, t->call_line)
                                    : 0;
        bool is_inlined = t->node < w->a->nodes.count && w->a->nodes.items[t->node].inlined;
        above[i] = is_inlined && sample ? *(const struct sample_key *)table_key(&w->samples, sample)
                                        : (struct sample_key){sample, 0};
        if (t->node != NODE_LINE && t->self)
            sample = sample_at(w, above[i], t->node, (str_id){0}, 0);
        table_values(&w->samples, sample)[event] += t->self;
    }
    free(above);
    call_tree_free(&tree);
    return accuracy;
}

static void put_samples(struct pprof_writer *w) {
    for (uint32_t sample = 1; sample < w->samples.count; sample++) {
        const int64_t *costs = table_values(&w->samples, sample);
        size_t zeros = 0;
        while (zeros < w->a->event_count && !costs[zeros])
            zeros++;
        if (zeros == w->a->event_count)
            continue;
        for (uint32_t row = sample; row;) {
            const struct sample_key *key = table_key(&w->samples, row);
            buffer_varint(&w->inner, key->location);
            *table_values(&w->locations, key->location) = true;
            row = key->caller;
        }
        proto_put_message(&w->message, PPROF_SAMPLE_LOCATION, &w->inner);
        for (size_t event = 0; event < w->a->event_count; event++)
            buffer_varint(&w->inner, (uint64_t)costs[event]);
        proto_put_message(&w->message, PPROF_SAMPLE_VALUE, &w->inner);
        put_record(w, PPROF_SAMPLE);
    }
}

static const struct node *node_of(const struct pprof_writer *w, uint32_t node) {
    static const struct node unrecorded = {.name = UNRECORDED_NAME};
    return node == NODE_UNRECORDED ? &unrecorded : &w->a->nodes.items[node];
}

static uint32_t mapping_of(struct pprof_writer *w, uint32_t node) {
    return table_intern(&w->mappings, &profile_func(w->p, node_of(w, node)->func)->object);
}

static void put_locations(struct pprof_writer *w) {
    if (w->a->main != NO_NODE)
        mapping_of(w, w->a->main); /* the first mapping is taken for the program */
    for (uint32_t id = 1; id < w->locations.count; id++) {
        if (!*table_values(&w->locations, id))
            continue;
        const struct pprof_location *location = table_key(&w->locations, id);
        proto_put_number(&w->message, PPROF_ID, id);
        proto_put_number(&w->message, PPROF_LOCATION_MAPPING, mapping_of(w, location->node));
        for (uint32_t row = id; row; row = location->outer) {
            location = table_key(&w->locations, row);
            struct function function = {location->node, location->file};
            if (!function.file.index)
                function.file = profile_func(w->p, node_of(w, location->node)->func)->file;
            proto_put_number(&w->inner, PPROF_LINE_FUNCTION,
                             table_intern(&w->functions, &function));
            proto_put_number(&w->inner, PPROF_LINE_NUMBER, location->line);
            proto_put_message(&w->message, PPROF_LOCATION_LINE, &w->inner);
        }
        put_record(w, PPROF_LOCATION);
    }
}

static void put_functions(struct pprof_writer *w) {
    for (uint32_t id = 1; id < w->functions.count; id++) {
        const struct function *function = table_key(&w->functions, id);
        const struct node *node = node_of(w, function->node);
        const struct func *func = profile_func(w->p, node->func);
        proto_put_number(&w->message, PPROF_ID, id);
        put_string(w, PPROF_FUNCTION_NAME, node->name);
        put_string(w, PPROF_FUNCTION_SYMBOL, profile_text(w->p, func->symbol));
        put_string(w, PPROF_FUNCTION_FILE, profile_text(w->p, function->file));
        if (function->file.index == func->file.index)
            proto_put_number(&w->message, PPROF_FUNCTION_LINE, node->line);
        put_record(w, PPROF_FUNCTION);
    }
}

/* The flags keep pprof from looking for the binaries. */
static void put_mappings(struct pprof_writer *w) {
    for (uint32_t id = 1; id < w->mappings.count; id++) {
        const struct object *object =
            profile_object(w->p, *(const object_id *)table_key(&w->mappings, id));
        proto_put_number(&w->message, PPROF_ID, id);
        put_string(w, PPROF_MAPPING_FILE, profile_text(w->p, object->path));
        put_string(w, PPROF_MAPPING_BUILD_ID, profile_text(w->p, object->build_id));
        for (unsigned flag = PPROF_MAPPING_HAS_FUNCTIONS; flag <= PPROF_MAPPING_HAS_INLINES; flag++)
            proto_put_number(&w->message, flag, true);
        put_record(w, PPROF_MAPPING);
    }
}

static void put_comment(struct pprof_writer *w, const char *prefix, const char *text) {
    proto_put_number(&w->file, PPROF_COMMENT, string_index(w, prefix, text));
}

static void put_notes(struct pprof_writer *w, size_t event, enum stack_accuracy accuracy) {
    const struct profile *p = w->p;
    const char *command = profile_fact(p, "command"), *date = profile_fact(p, "date");
    const char *wall_ns = profile_fact(p, "wall_ns");
    if (command)
        put_comment(w, "Command: ", command);
    if (accuracy == STACKS_INLINING_SHARED)
        put_comment(w, "", INLINING_SHARED_NOTE);
    if (accuracy == STACKS_ESTIMATED)
        put_comment(w, ESTIMATED_STACKS_MARK,
                    " The stacks are estimates; flat costs are as recorded.");
    for (size_t i = 0; i < p->warnings.count; i++)
        put_comment(w, "Warning: ", profile_text(p, p->warnings.items[i]));
    proto_put_number(&w->file, PPROF_TIME_NANOS, date ? strtoull(date, NULL, 10) * 1000000000 : 0);
    proto_put_number(&w->file, PPROF_DURATION_NANOS, wall_ns ? strtoull(wall_ns, NULL, 10) : 0);
    proto_put_number(&w->file, PPROF_DEFAULT_SAMPLE_TYPE,
                     string_index(w, "", profile_text(p, p->events[event].name)));
    put_value_type(w, PPROF_PERIOD_TYPE, event);
    proto_put_number(&w->file, PPROF_PERIOD, (uint64_t)p->events[event].period);
}

static struct table make_ids(size_t key_size, size_t width) {
    static const uint32_t filler[] = {NO_NODE, NO_NODE, NO_NODE, NO_NODE};
    struct table table = table_make(key_size, width);
    table_intern(&table, filler);
    return table;
}

enum stack_accuracy export_pprof(FILE *out, const struct analysis *a,
                                 const struct export_options *options) {
    struct pprof_writer w = {.a = a,
                             .p = a->profile,
                             .out = out,
                             .locations = make_ids(sizeof(struct pprof_location), 1),
                             .functions = make_ids(sizeof(struct function), 1),
                             .mappings = make_ids(sizeof(object_id), 1),
                             .samples = make_ids(sizeof(struct sample_key), a->event_count)};
    int status =
        deflateInit2(&w.gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    assert(status == Z_OK);
    (void)status;
    strings_init(&w.strings);

    enum stack_accuracy accuracy = STACKS_RECORDED;
    for (size_t event = 0; event < a->event_count; event++) {
        enum stack_accuracy own = add_samples(&w, event);
        accuracy = MAX(accuracy, own);
        put_value_type(&w, PPROF_SAMPLE_TYPE, event);
    }
    put_samples(&w);
    put_locations(&w);
    put_functions(&w);
    put_mappings(&w);
    put_notes(&w, options->event, accuracy);
    for (size_t i = 0; i < w.strings.texts.count; i++) {
        buffer_puts(&w.message, w.strings.texts.items[i]);
        put_record(&w, PPROF_STRING);
    }
    flush(&w, Z_FINISH);

    deflateEnd(&w.gzip);
    struct buffer *buffers[] = {&w.file, &w.message, &w.inner, &w.text};
    struct table *tables[] = {&w.locations, &w.functions, &w.mappings, &w.samples};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
    strings_free(&w.strings);
    return accuracy;
}
