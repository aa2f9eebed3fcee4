#include "export/export.h"

#include "base/text.h"
#include "export/stack_set.h"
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

struct writer {
    const struct analysis *a;
    const struct profile *p;
    FILE *out;
    z_stream gzip;
    struct buffer file, message, inner, text;
    struct strings strings;
    /* Ids are row numbers, so row 0 of each is a filler. A location's value tells if it is used. */
    struct table locations, functions, mappings;
};

static void flush(struct writer *w, int mode) {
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

static void put_record(struct writer *w, enum pprof_profile_field field) {
    proto_put_message(&w->file, field, &w->message);
    if (w->file.count >= FLUSH_SIZE)
        flush(w, Z_NO_FLUSH);
}

/* Strings must be UTF-8, and pprof prints them on a terminal as they are. */
static uint32_t string_index(struct writer *w, const char *prefix, const char *text) {
    w->text.count = 0;
    buffer_puts(&w->text, prefix);
    text_append_printable(&w->text, text);
    return strings_intern(&w->strings, buffer_text(&w->text), w->text.count).index;
}

static void put_string(struct writer *w, unsigned field, const char *text) {
    proto_put_number(&w->message, field, string_index(w, "", text));
}

static const char *unit_of(const struct profile *p, const struct event *event) {
    const char *name = profile_text(p, event->name);
    const char *description = profile_text(p, event->description);
    if (text_starts_with(description, name) && text_starts_with(description + strlen(name), " in "))
        return description + strlen(name) + strlen(" in "); /* as the pprof reader keeps it */
    return text_ends_with(name, "_ns") ? "nanoseconds" : "count";
}

static void put_value_type(struct writer *w, enum pprof_profile_field field, size_t event) {
    put_string(w, PPROF_VALUE_TYPE, profile_text(w->p, w->p->events[event].name));
    put_string(w, PPROF_VALUE_UNIT, unit_of(w->p, &w->p->events[event]));
    put_record(w, field);
}

static void put_samples(struct writer *w, const struct stack_set *set) {
    struct {
        uint32_t location, caller; /* the frame of the nearest real call */
    } *of_frame = xcalloc(set->frames.count, sizeof *of_frame);
    for (size_t i = 1; i < set->frames.count; i++) {
        const struct stack_frame *frame = stack_set_frame(set, i);
        bool is_inlined = frame->parent && w->a->nodes.items[frame->node].inlined;
        struct pprof_location location = {is_inlined ? of_frame[frame->parent].location : 0,
                                          frame->node, frame->file, frame->line};
        of_frame[i].location = table_intern(&w->locations, &location);
        of_frame[i].caller = is_inlined ? of_frame[frame->parent].caller : frame->parent;

        const int64_t *costs = table_values(&set->frames, i);
        size_t zeros = 0;
        while (zeros < w->a->event_count && !costs[zeros])
            zeros++;
        if (zeros == w->a->event_count)
            continue;
        for (size_t row = i; row; row = of_frame[row].caller) {
            buffer_varint(&w->inner, of_frame[row].location);
            *table_values(&w->locations, of_frame[row].location) = true;
        }
        proto_put_message(&w->message, PPROF_SAMPLE_LOCATION, &w->inner);
        for (size_t event = 0; event < w->a->event_count; event++)
            buffer_varint(&w->inner, (uint64_t)costs[event]);
        proto_put_message(&w->message, PPROF_SAMPLE_VALUE, &w->inner);
        put_record(w, PPROF_SAMPLE);
    }
    free(of_frame);
}

static uint32_t mapping_of(struct writer *w, uint32_t node) {
    return table_intern(&w->mappings, &profile_func(w->p, w->a->nodes.items[node].func)->object);
}

static void put_locations(struct writer *w) {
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
                function.file = profile_func(w->p, w->a->nodes.items[location->node].func)->file;
            proto_put_number(&w->inner, PPROF_LINE_FUNCTION,
                             table_intern(&w->functions, &function));
            proto_put_number(&w->inner, PPROF_LINE_NUMBER, location->line);
            proto_put_message(&w->message, PPROF_LOCATION_LINE, &w->inner);
        }
        put_record(w, PPROF_LOCATION);
    }
}

static void put_functions(struct writer *w) {
    for (uint32_t id = 1; id < w->functions.count; id++) {
        const struct function *function = table_key(&w->functions, id);
        const struct node *node = &w->a->nodes.items[function->node];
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
static void put_mappings(struct writer *w) {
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

static void put_comment(struct writer *w, const char *prefix, const char *text) {
    proto_put_number(&w->file, PPROF_COMMENT, string_index(w, prefix, text));
}

static void put_notes(struct writer *w, size_t event, bool is_estimated) {
    const struct profile *p = w->p;
    const char *command = profile_fact(p, "command"), *date = profile_fact(p, "date");
    const char *wall_ns = profile_fact(p, "wall_ns");
    if (command)
        put_comment(w, "Command: ", command);
    if (is_estimated)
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

static struct table make_ids(size_t key_size) {
    static const uint32_t filler[] = {NO_NODE, NO_NODE, NO_NODE, NO_NODE};
    struct table table = table_make(key_size, 1);
    table_intern(&table, filler);
    return table;
}

bool export_pprof(FILE *out, const struct analysis *a, const struct export_options *options) {
    struct writer w = {.a = a,
                       .p = a->profile,
                       .out = out,
                       .locations = make_ids(sizeof(struct pprof_location)),
                       .functions = make_ids(sizeof(struct function)),
                       .mappings = make_ids(sizeof(object_id))};
    int status =
        deflateInit2(&w.gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    assert(status == Z_OK);
    (void)status;
    strings_init(&w.strings);
    struct stack_set set = stack_set_build(a, ~(event_set)0);

    for (size_t event = 0; event < a->event_count; event++)
        put_value_type(&w, PPROF_SAMPLE_TYPE, event);
    put_samples(&w, &set);
    put_locations(&w);
    put_functions(&w);
    put_mappings(&w);
    put_notes(&w, options->event, set.is_estimated);
    for (size_t i = 0; i < w.strings.texts.count; i++) {
        buffer_puts(&w.message, w.strings.texts.items[i]);
        put_record(&w, PPROF_STRING);
    }
    flush(&w, Z_FINISH);

    deflateEnd(&w.gzip);
    struct buffer *buffers[] = {&w.file, &w.message, &w.inner, &w.text};
    struct table *tables[] = {&w.locations, &w.functions, &w.mappings, &set.frames};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
    strings_free(&w.strings);
    return set.is_estimated;
}
