/* pprof's profile.proto. Its records refer to one another in any order, so the file is walked once
 * for each kind. */
#include "formats/reader.h"

#include "base/text.h"
#include "formats/protobuf.h"
#include "formats/stack_input.h"
#include "formats/stacks/address_namer.h"
#include "model/stacks.h"

enum { MAX_FIELDS = 8 };

typedef VEC(uint64_t) number_list;

struct pprof_reader {
    const char *name;
    struct profile *p;
    struct error *err;
    struct cursor file; /* its whole records */
    bool is_cut_short;
    const char *fault; /* what is wrong with the record being read */
    uint64_t lost_samples, period, period_type;
    str_id default_type;
    size_t first_type; /* the position in the file of the event that goes first */

    VEC(str_id) strings;
    struct address_namer namer; /* its addresses are the locations */
    VEC(struct func) functions;
    struct table mapping_ids, function_ids, location_ids; /* rows match the arrays above */
    number_list numbers, values;
};

static bool fail(struct pprof_reader *r, const char *fault) {
    r->fault = r->fault ? r->fault : fault;
    return false;
}

/* Fills `fields`, by field number, with a message's plain numbers. */
static bool read_numbers(struct pprof_reader *r, struct cursor message,
                         uint64_t fields[MAX_FIELDS]) {
    memset(fields, 0, MAX_FIELDS * sizeof *fields);
    for (struct proto_field field; proto_next(&message, &field);)
        if (field.number < MAX_FIELDS)
            fields[field.number] = field.value;
    return !message.failed || fail(r, "is malformed");
}

/* A repeated number may come packed or singly. */
static bool append_numbers(struct pprof_reader *r, struct proto_field *field, number_list *list) {
    if (field->type != WIRE_BYTES)
        VEC_PUSH(list, field->value);
    while (cursor_left(&field->bytes) && !field->bytes.failed)
        VEC_PUSH(list, cursor_varint(&field->bytes));
    return !field->bytes.failed || fail(r, "is malformed");
}

/* The strings come last as a rule, so a file cut short lacks some. */
static str_id string_at(struct pprof_reader *r, uint64_t index) {
    if (index < r->strings.count)
        return r->strings.items[index];
    if (!r->is_cut_short && index)
        fail(r, "refers to a string that is not there");
    return (str_id){0};
}

static bool add_id(struct pprof_reader *r, struct table *ids, uint64_t id) {
    size_t count = ids->count;
    return table_intern(ids, &id) == count || fail(r, "repeats an id");
}

static bool read_string(struct pprof_reader *r, struct proto_field *field) {
    const char *text = field->bytes.size ? (const char *)field->bytes.data : "";
    VEC_PUSH(&r->strings, strings_intern(&r->p->strings, text, field->bytes.size));
    return true;
}

static bool read_period(struct pprof_reader *r, struct proto_field *field) {
    r->period = field->value & INT64_MAX;
    return true;
}

static bool read_period_type(struct pprof_reader *r, struct proto_field *field) {
    uint64_t fields[MAX_FIELDS];
    bool ok = read_numbers(r, field->bytes, fields);
    r->period_type = fields[PPROF_VALUE_TYPE];
    return ok;
}

static bool read_sample_type(struct pprof_reader *r, struct proto_field *field) {
    struct profile *p = r->p;
    uint64_t fields[MAX_FIELDS];
    if (!read_numbers(r, field->bytes, fields))
        return false;
    const char *type = profile_text(p, string_at(r, fields[PPROF_VALUE_TYPE]));
    const char *unit = profile_text(p, string_at(r, fields[PPROF_VALUE_UNIT]));
    size_t index = p->event_count;
    char *name = *type && profile_find_event(p, type) < 0
                     ? xstrdup(type)
                     : xasprintf("%s_%zu", *type ? type : "value", index + 1);
    bool is_added = profile_add_event(p, name) == (int)index;
    free(name);
    if (!is_added)
        return fail(r, "repeats a sample type, or passes the limit of 64");
    struct event *event = &p->events[index];
    if (*unit && strcmp(unit, "count") != 0) {
        char *description = xasprintf("%s in %s", type, unit);
        event->description = profile_string(p, description);
        free(description);
    }
    event->self = event->inclusive = r->period ? ACCURACY_SAMPLED : ACCURACY_EXACT;
    if (r->period && fields[PPROF_VALUE_TYPE] == r->period_type)
        event->period = (int64_t)r->period;
    else if (r->period && strcmp(type, "samples") == 0)
        event->period = 1;
    return true;
}

static bool read_default_type(struct pprof_reader *r, struct proto_field *field) {
    r->default_type = string_at(r, field->value);
    return true;
}

static void move_to_front(void *items, size_t index, size_t item_size) {
    char moved[sizeof(struct event)];
    memcpy(moved, (char *)items + index * item_size, item_size);
    memmove((char *)items + item_size, items, index * item_size);
    memcpy(items, moved, item_size);
}

/* Reports rank by the first event, and pprof by the default one, which is the last unless the file
 * says otherwise. A CPU profile has its samples again as time, and both rank alike. */
static void put_default_first(struct pprof_reader *r) {
    struct profile *p = r->p;
    int named = profile_find_event(p, profile_text(p, r->default_type));
    r->first_type = named >= 0 ? (size_t)named : p->event_count - 1;
    if (profile_find_event(p, "samples") == 0 &&
        profile_find_event(p, "cpu") == (int)r->first_type && p->events[r->first_type].period > 1)
        r->first_type = 0;
    move_to_front(p->events, r->first_type, sizeof *p->events);
}

static bool read_mapping(struct pprof_reader *r, struct proto_field *field) {
    uint64_t fields[MAX_FIELDS];
    if (!read_numbers(r, field->bytes, fields) || !add_id(r, &r->mapping_ids, fields[PPROF_ID]))
        return false;
    struct object object = {string_at(r, fields[PPROF_MAPPING_FILE]),
                            string_at(r, fields[PPROF_MAPPING_BUILD_ID])};
    VEC_PUSH(&r->namer.mappings,
             (struct recorded_mapping){.start = fields[PPROF_MAPPING_START],
                                       .end = fields[PPROF_MAPPING_LIMIT],
                                       .offset = fields[PPROF_MAPPING_OFFSET],
                                       .object = profile_add_object(r->p, &object)});
    r->namer.program = r->namer.mappings.items[0].object;
    return true;
}

static uint32_t line_number(uint64_t value) {
    return value > UINT32_MAX ? 0 : (uint32_t)value;
}

static bool read_function(struct pprof_reader *r, struct proto_field *field) {
    uint64_t fields[MAX_FIELDS];
    if (!read_numbers(r, field->bytes, fields) || !add_id(r, &r->function_ids, fields[PPROF_ID]))
        return false;
    struct func func = {.name = string_at(r, fields[PPROF_FUNCTION_NAME]),
                        .symbol = string_at(r, fields[PPROF_FUNCTION_SYMBOL]),
                        .file = string_at(r, fields[PPROF_FUNCTION_FILE]),
                        .line = line_number(fields[PPROF_FUNCTION_LINE])};
    func.name = func.name.index ? func.name : func.symbol;
    if (func.symbol.index == func.name.index)
        func.symbol = (str_id){0};
    VEC_PUSH(&r->functions, func);
    return true;
}

/* r->numbers holds pairs of a function's id and a line, from the innermost inlined call out. */
static bool place_from_lines(struct pprof_reader *r, object_id object, struct place *place) {
    for (size_t i = r->numbers.count; i; i -= 2) {
        uint32_t row;
        if (!table_find(&r->function_ids, &r->numbers.items[i - 2], &row))
            return !r->is_cut_short && r->numbers.items[i - 2] &&
                   fail(r, "refers to a function that is not there");
        struct func func = r->functions.items[row];
        if (!func.name.index)
            return false;
        func.object = object;
        func.flags = i < r->numbers.count ? FUNC_INLINED : 0;
        func_id id = profile_add_func(r->p, &func);
        if (func.flags)
            place->frame = profile_add_inline(
                r->p, &(struct inline_frame){place->frame, id, place->file, place->line});
        else
            place->func = id;
        place->file = func.file;
        place->line = line_number(r->numbers.items[i - 1]);
    }
    return r->numbers.count;
}

static bool read_location(struct pprof_reader *r, struct proto_field *field) {
    uint64_t fields[MAX_FIELDS], line[MAX_FIELDS];
    if (!read_numbers(r, field->bytes, fields) || !add_id(r, &r->location_ids, fields[PPROF_ID]))
        return false;
    r->numbers.count = 0;
    for (struct proto_field inner; proto_next(&field->bytes, &inner);) {
        if (inner.number != PPROF_LOCATION_LINE || !read_numbers(r, inner.bytes, line))
            continue;
        VEC_PUSH(&r->numbers, line[PPROF_LINE_FUNCTION]);
        VEC_PUSH(&r->numbers, line[PPROF_LINE_NUMBER]);
    }
    uint32_t row;
    struct recorded_mapping *mapping =
        table_find(&r->mapping_ids, &fields[PPROF_LOCATION_MAPPING], &row)
            ? &r->namer.mappings.items[row]
            : NULL;
    struct place place = {0};
    if (place_from_lines(r, mapping ? mapping->object : (object_id){0}, &place))
        VEC_PUSH(&r->namer.addresses, (struct stack_address){.place = place});
    else
        address_namer_add(&r->namer, mapping, fields[PPROF_LOCATION_ADDRESS]);
    return true;
}

static bool read_sample(struct pprof_reader *r, struct proto_field *field) {
    r->numbers.count = r->values.count = 0;
    for (struct proto_field inner; proto_next(&field->bytes, &inner);)
        if (inner.number <= PPROF_SAMPLE_VALUE)
            append_numbers(r, &inner,
                           inner.number == PPROF_SAMPLE_VALUE ? &r->values : &r->numbers);
    if (field->bytes.failed)
        return fail(r, "is malformed");
    if (r->values.count != r->p->event_count)
        return fail(r, "does not have one value for each sample type");
    for (size_t i = 0; i < r->numbers.count; i++) {
        uint32_t row;
        if (!table_find(&r->location_ids, &r->numbers.items[i], &row)) {
            r->lost_samples++;
            r->namer.stack.count = 0;
            if (!r->is_cut_short)
                return fail(r, "refers to a location that is not there");
            break;
        }
        VEC_PUSH(&r->namer.stack, row);
    }
    move_to_front(r->values.items, r->first_type, sizeof *r->values.items);
    address_namer_add_sample(&r->namer, (const int64_t *)r->values.items);
    return true;
}

static bool read_comment(struct pprof_reader *r, struct proto_field *field) {
    static const char warning[] = "Warning: ";
    r->numbers.count = 0;
    append_numbers(r, field, &r->numbers);
    for (size_t i = 0; i < r->numbers.count; i++) {
        const char *comment = profile_text(r->p, string_at(r, r->numbers.items[i]));
        if (text_starts_with(comment, ESTIMATED_STACKS_MARK))
            stack_input_mark_estimated(r->p, r->name);
        else if (text_starts_with(comment, warning))
            profile_warn(r->p, "%s", comment + sizeof warning - 1);
        else if (*comment)
            profile_add_fact(r->p, "desc", "Comment: %s", comment);
    }
    return true;
}

static bool read_time(struct pprof_reader *r, struct proto_field *field) {
    bool is_date = field->number == PPROF_TIME_NANOS;
    if (is_date && (int64_t)field->value > 0)
        r->namer.made_ns = (int64_t)field->value;
    if ((int64_t)field->value > 0)
        profile_add_fact(r->p, is_date ? "date" : "wall_ns", "%llu",
                         (unsigned long long)field->value / (is_date ? 1000000000 : 1));
    return true;
}

/* Each kind of record comes after those that it refers to. */
static const struct pprof_record {
    const char *noun;
    enum pprof_profile_field number;
    bool (*read)(struct pprof_reader *r, struct proto_field *field);
} kinds[] = {
    {"string", PPROF_STRING, read_string},
    {"period", PPROF_PERIOD, read_period},
    {"period type", PPROF_PERIOD_TYPE, read_period_type},
    {"default sample type", PPROF_DEFAULT_SAMPLE_TYPE, read_default_type},
    {"sample type", PPROF_SAMPLE_TYPE, read_sample_type},
    {"mapping", PPROF_MAPPING, read_mapping},
    {"function", PPROF_FUNCTION, read_function},
    {"location", PPROF_LOCATION, read_location},
    {"sample", PPROF_SAMPLE, read_sample},
    {"comment", PPROF_COMMENT, read_comment},
    {"time", PPROF_TIME_NANOS, read_time},
    {"duration", PPROF_DURATION_NANOS, read_time},
};

static bool refuse(struct pprof_reader *r, const char *noun, size_t offset) {
    error_set_cause(r->err, "%s is damaged: the %s at unpacked byte %zu %s", r->name, noun, offset,
                    r->fault);
    return error_set_remedy(r->err, "record or copy the profile again");
}

static bool read_kind(struct pprof_reader *r, const struct pprof_record *kind) {
    struct cursor file = r->file;
    size_t offset = 0;
    for (struct proto_field field; proto_next(&file, &field); offset = file.pos)
        if (field.number == kind->number && (!kind->read(r, &field) || r->fault))
            return refuse(r, kind->noun, offset);
    if (kind->number != PPROF_SAMPLE_TYPE)
        return true;
    if (r->p->event_count) {
        put_default_first(r);
        return true;
    }
    error_set_cause(r->err, "%s has no sample types%s", r->name,
                    r->is_cut_short ? ": it is cut short" : "");
    return error_set_remedy(r->err, "record or copy the profile again");
}

static bool is_profile_field(const struct proto_field *field) {
    bool is_message = field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE;
    return field->number < PPROF_FIELD_LIMIT &&
           (field->type == (is_message ? WIRE_BYTES : WIRE_VARINT) ||
            (field->number == PPROF_COMMENT && field->type == WIRE_BYTES));
}

/* Leaves r->file with only its whole records. */
static bool find_end(struct pprof_reader *r) {
    struct cursor file = r->file;
    struct proto_field field = {0};
    size_t whole = 0;
    bool has_strings = false;
    for (; proto_next(&file, &field); whole = file.pos)
        has_strings |= field.number == PPROF_STRING;
    r->file.size = whole;
    r->is_cut_short |= file.failed || !has_strings;
    if (!file.failed || !cursor_left(&file) || is_profile_field(&field))
        return true;
    fail(r, "is malformed");
    return refuse(r, "record", whole);
}

bool pprof_read(struct input *in, const struct load_options *options, struct profile *p,
                struct error *err) {
    struct table ids = table_make(sizeof(uint64_t), 0);
    struct pprof_reader r = {
        .name = in->name, .namer = address_namer_make(p, in, options), .p = p, .err = err};
    r.namer.calls_may_be_returns = true;
    r.mapping_ids = r.function_ids = r.location_ids = ids;
    bool ok = input_read_all(in, &r.file.data, &r.file.size, err);
    r.is_cut_short = in->cut_short;
    ok = ok && find_end(&r);
    for (size_t i = 0; ok && i < COUNT_OF(kinds); i++)
        ok = read_kind(&r, &kinds[i]);
    if (ok && r.is_cut_short)
        profile_warn(p, "%s is cut short: samples and names may be missing%s.", r.name,
                     r.lost_samples ? ", and some samples have lost their stacks" : "");
    if (ok)
        profile_derive_from_stacks(p);
    address_namer_finish(&r.namer);
    VEC_FREE(&r.strings);
    VEC_FREE(&r.functions);
    VEC_FREE(&r.numbers);
    VEC_FREE(&r.values);
    table_free(&r.mapping_ids);
    table_free(&r.function_ids);
    table_free(&r.location_ids);
    return ok;
}

/* There is no magic number. Text can pass for fields, but not for a sample type, whose keys are
 * control characters, nor for the empty string that opens the string table. */
bool pprof_probe(const uint8_t *head, size_t size) {
    struct cursor c = {.data = head, .size = size};
    bool has_sign = false;
    size_t count = 0;
    for (struct proto_field field, inner; count < 16 && proto_next(&c, &field); count++) {
        if (!is_profile_field(&field))
            return false;
        if (field.number == PPROF_STRING)
            has_sign |= field.bytes.size == 0;
        else if (proto_next(&field.bytes, &inner))
            has_sign |=
                inner.number == 1 && (inner.type == WIRE_VARINT || field.number == PPROF_SAMPLE);
    }
    return has_sign;
}
