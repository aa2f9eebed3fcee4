/* The `key: value` lines of a Callgrind file, and the parts that they divide it into. */
#include "formats/callgrind/parser.h"

#include "base/text.h"
#include "formats/callgrind_writer.h"

#include <errno.h>

/* Xdebug can append a run for each request of a web server. Later ones join the last of these. */
enum { MAX_SEPARATE_RUNS = 100 };
/* Every part of a file could bring one. */
enum { MAX_WARNINGS = 100 };

static size_t word_length(const char *text) {
    return strcspn(text, " \t");
}

static str_id intern_trimmed(struct callgrind_parser *r, const char *text, const char *end) {
    text = skip_blanks(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return strings_intern(&r->p->strings, text, end > text ? (size_t)(end - text) : 0);
}

static uint32_t small_number(const char *text) {
    unsigned long long value = strtoull(text, NULL, 10);
    return value > UINT32_MAX ? 0 : (uint32_t)value;
}

/* A part with the same header as an earlier one is another run, and so another process. */
static unit_id add_unit(struct callgrind_parser *r) {
    struct unit unit = r->next_unit;
    if (!r->part_count && !unit.pid && !unit.part && !unit.thread && !unit.command.index)
        return (unit_id){0};
    uint32_t row = table_intern(&r->processes, &unit.pid), known;
    int64_t *process = table_values(&r->processes, row);
    unit.process = (uint32_t)*process;
    bool is_new_run = !unit.process || table_find(&r->p->units, &unit, &known) ||
                      (!unit.pid && unit.part <= 1 && !unit.thread);
    if (is_new_run && r->process_count >= MAX_SEPARATE_RUNS && r->producer == PRODUCER_XDEBUG) {
        profile_warn(r->p, "%s holds more than %d runs; the later ones are shown as one process.",
                     r->in->name, MAX_SEPARATE_RUNS);
        return r->unit;
    }
    if (is_new_run)
        *process = unit.process = ++r->process_count;
    return profile_add_unit(r->p, &unit);
}

bool parser_begin_body(struct callgrind_parser *r) {
    if (r->in_body)
        return true;
    if (!r->column_count)
        return parser_fail(r, "costs come before any 'events:' line");
    r->unit = add_unit(r);
    r->in_body = true;
    r->part_count++;
    r->part_first_row = r->p->self.count;
    return true;
}

static void end_part(struct callgrind_parser *r) {
    if (!r->in_body)
        return;
    r->is_cut_short |= !r->part_has_end && r->producer != PRODUCER_OTHER;
    r->in_body = r->part_has_end = r->function_is_open = false;
    r->pending = PENDING_NOTHING;
    r->next_unit.thread = 0;
    r->next_unit.trigger = (str_id){0};
    memset(r->position, 0, sizeof r->position);
}

void parser_begin_run(struct callgrind_parser *r) {
    end_part(r);
    r->next_unit = (struct unit){0};
    r->current = (struct function_key){0};
    r->line_file = (str_id){0};
    r->position_count = 1;
    r->line_position = 0;
    r->address_position = -1;
}

static bool read_version(struct callgrind_parser *r, const char *value) {
    if (strcmp(value, "0.9.6") == 0)
        r->producer = PRODUCER_XDEBUG;
    else if (small_number(value) > 1)
        return parser_fail(r, "version %.20s of the Callgrind format is unknown", value);
    return true;
}

static bool read_creator(struct callgrind_parser *r, const char *value) {
    if (text_starts_with(value, "callgrind-") || text_starts_with(value, "arcprof"))
        r->producer = PRODUCER_CALLGRIND;
    else
        r->producer = text_starts_with(value, "xdebug") ? PRODUCER_XDEBUG : PRODUCER_OTHER;
    return true;
}

static bool read_pid(struct callgrind_parser *r, const char *value) {
    r->next_unit.pid = small_number(value);
    return true;
}

static bool read_part(struct callgrind_parser *r, const char *value) {
    r->next_unit.part = small_number(value);
    return true;
}

static bool read_thread(struct callgrind_parser *r, const char *value) {
    r->next_unit.thread = small_number(value);
    return true;
}

static bool read_cmd(struct callgrind_parser *r, const char *value) {
    r->next_unit.command = profile_string(r->p, value);
    return true;
}

static bool read_desc(struct callgrind_parser *r, const char *value) {
    static const char trigger[] = "Trigger:";
    if (text_starts_with(value, trigger))
        r->next_unit.trigger = profile_string(r->p, skip_blanks(value + sizeof trigger - 1));
    r->calls_are_uncounted |= strcmp(value, CALLGRIND_UNCOUNTED_DESC) == 0;
    if (text_starts_with(value, CALLGRIND_WARNING_DESC) && r->p->warnings.count < MAX_WARNINGS)
        profile_warn(r->p, "%s", value + strlen(CALLGRIND_WARNING_DESC));
    return true;
}

static bool read_positions(struct callgrind_parser *r, const char *value) {
    r->position_count = 0;
    r->address_position = r->line_position = -1;
    for (size_t length; (length = word_length(value)); value = skip_blanks(value + length)) {
        if (r->position_count == MAX_POSITIONS)
            return parser_fail(r, "there are more than %d positions", MAX_POSITIONS);
        if (length == 4 && text_starts_with(value, "line"))
            r->line_position = (int)r->position_count;
        else if (text_starts_with(value, "instr") || text_starts_with(value, "addr"))
            r->address_position = r->drops_addresses ? -1 : (int)r->position_count;
        else if (length != 2 || !text_starts_with(value, "bb"))
            return parser_fail(r, "a position must be instr, bb or line");
        r->position_count++;
    }
    return true;
}

static bool read_events(struct callgrind_parser *r, const char *value) {
    uint64_t seen = 0;
    r->column_count = 0;
    for (size_t length; (length = word_length(value)); value = skip_blanks(value + length)) {
        const char *name = profile_text(r->p, strings_intern(&r->p->strings, value, length));
        int event = profile_add_event(r->p, name);
        if (event < 0)
            return parser_fail(r, "there are more events than the limit of %d", PROFILE_MAX_EVENTS);
        if (seen >> event & 1)
            return parser_fail(r, "the event %.40s is listed twice", name);
        seen |= (uint64_t)1 << event;
        r->column_events[r->column_count++] = (uint8_t)event;
    }
    if (!r->has_signature && r->next_unit.command.index && r->producer == PRODUCER_OTHER)
        r->producer = PRODUCER_CACHEGRIND;
    return r->column_count || parser_fail(r, "'events:' names no event");
}

/* NAME [= FORMULA] [: DESCRIPTION] */
static bool read_event(struct callgrind_parser *r, const char *value) {
    const char *end = value + strlen(value), *colon = value + strcspn(value, ":");
    const char *equals = value + strcspn(value, "=:");
    struct event_note note = {.name = intern_trimmed(r, value, equals)};
    if (*equals == '=')
        note.formula = intern_trimmed(r, equals + 1, colon);
    if (*colon)
        note.description = intern_trimmed(r, colon + 1, end);
    for (size_t i = 0; i < r->event_notes.count; i++) {
        struct event_note *known = &r->event_notes.items[i];
        if (known->name.index != note.name.index)
            continue;
        known->formula = note.formula.index ? note.formula : known->formula;
        known->description = note.description.index ? note.description : known->description;
        return true;
    }
    if (r->event_notes.count == 4 * PROFILE_MAX_EVENTS)
        return parser_fail(r, "there are more events than the limit of %d", PROFILE_MAX_EVENTS);
    VEC_PUSH(&r->event_notes, note);
    return true;
}

/* Warns if the part's cost lines do not add up to the figures on its closing line. */
static void check_sums(struct callgrind_parser *r, const char *key, const char *value) {
    const struct table *self = &r->p->self;
    uint64_t sums[PROFILE_MAX_EVENTS] = {0};
    for (size_t row = r->part_first_row; row < self->count; row++)
        for (size_t event = 0; event < self->width; event++)
            sums[event] += (uint64_t)table_values(self, row)[event];
    for (size_t column = 0; column < r->column_count && *value; column++) {
        char *end;
        errno = 0;
        long long stated = strtoll(value, &end, text_starts_with(value, "0x") ? 16 : 10);
        if (end == value || errno)
            return;
        value = skip_blanks(end);
        size_t event = r->column_events[column];
        uint64_t sum = sums[event];
        if ((int64_t)sum == stated || r->p->warnings.count >= MAX_WARNINGS)
            continue;
        profile_warn(r->p,
                     "The '%s:' line of %s says %s %s, but its cost lines add up to %s, which is "
                     "the figure used.",
                     key, r->in->name, text_grouped(stated).text,
                     profile_text(r->p, r->p->events[event].name), text_grouped((int64_t)sum).text);
        return;
    }
}

static bool read_totals(struct callgrind_parser *r, const char *value) {
    if (!parser_begin_body(r))
        return false;
    if (!r->part_has_end && r->producer != PRODUCER_XDEBUG)
        check_sums(r, "totals", value);
    r->part_has_end = r->parts_have_totals = true;
    return true;
}

/* Only Cachegrind's summary is a sum of the lines. It and Xdebug's come at or near the end. */
static bool read_summary(struct callgrind_parser *r, const char *value) {
    if (r->producer == PRODUCER_CACHEGRIND && !r->in_body && r->current.name.index == 0 &&
        strspn(value, "0 \t") != strlen(value))
        r->producer = PRODUCER_OTHER; /* it only looked like Cachegrind's header */
    if (r->producer != PRODUCER_CACHEGRIND && r->producer != PRODUCER_XDEBUG)
        return true;
    if (!parser_begin_body(r))
        return false;
    if (!r->part_has_end && r->producer == PRODUCER_CACHEGRIND)
        check_sums(r, "summary", value);
    r->part_has_end = true;
    return true;
}

enum header_trait {
    STARTS_PART = 1,   /* after cost lines */
    STARTS_RUN = 2,    /* the same, in files joined end to end */
    NOT_CACHEGRIND = 4 /* which never writes it */
};

static const struct header_key {
    const char *key;
    bool (*read)(struct callgrind_parser *r, const char *value);
    unsigned traits;
} headers[] = {
    {"version", read_version, STARTS_RUN | NOT_CACHEGRIND},
    {"creator", read_creator, STARTS_PART | NOT_CACHEGRIND},
    {"pid", read_pid, STARTS_PART | NOT_CACHEGRIND},
    {"part", read_part, STARTS_PART | NOT_CACHEGRIND},
    {"thread", read_thread, STARTS_PART | NOT_CACHEGRIND},
    {"positions", read_positions, STARTS_PART | NOT_CACHEGRIND},
    {"cmd", read_cmd, STARTS_PART},
    {"desc", read_desc, STARTS_PART},
    {"events", read_events, STARTS_PART},
    {"event", read_event, NOT_CACHEGRIND},
    {"summary", read_summary, 0},
    {"totals", read_totals, 0},
};

static const struct header_key *find_header(const char *key, size_t length) {
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (strlen(headers[i].key) == length && memcmp(headers[i].key, key, length) == 0)
            return &headers[i];
    return NULL;
}

bool parser_knows_header(const char *key, size_t length) {
    return find_header(key, length);
}

bool parser_read_header(struct callgrind_parser *r, const char *key, const char *value) {
    const struct header_key *header = find_header(key, strlen(key));
    if (!header)
        return true;
    if (header->traits & STARTS_RUN && r->in_body)
        parser_begin_run(r);
    if (header->traits & STARTS_PART)
        end_part(r);
    r->has_signature |= header->traits & NOT_CACHEGRIND;
    profile_add_fact(r->p, header->read == read_cmd ? "command" : key, "%s", value);
    return header->read(r, value);
}
