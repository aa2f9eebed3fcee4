/* The text profiles that came before pprof's protobuf: those of the heap from gperftools and
 * jemalloc, those of contention, and all that Go writes with debug=1. After a header, each record
 * is some numbers and a stack of return addresses. Go names them in comments; the others end in a
 * copy of /proc/self/maps. */
#include "formats/reader.h"

#include "base/text.h"
#include "formats/stack_input.h"
#include "formats/stacks/address_namer.h"
#include "model/stacks.h"

#include <ctype.h>
#include <math.h>

enum { MAX_VALUES = 4 };

struct pprof_text_reader {
    struct profile *p;
    struct address_namer namer;
    const struct text_kind *kind;
    double period;            /* 0 if nothing was left out by sampling */
    double cycles_per_second; /* 0 if unknown */

    /* The present record. */
    bool has_stack, has_values;
    uint64_t values[MAX_VALUES];
    VEC(uint64_t) addresses;
    VEC(struct place) named; /* from the innermost out */
    struct skipped_lines skipped;
};

static int64_t whole(struct profile *p, double value) {
    p->overflowed |= !(value < 0x1p63);
    return p->overflowed ? 0 : llround(value);
}

/* The values are objects and bytes, in use and ever allocated. A sampler that draws a byte every
 * `period` on average sees an object with a chance that grows with its size. */
static void heap_costs(struct pprof_text_reader *r, int64_t *costs) {
    for (size_t i = 0; i < MAX_VALUES; i += 2) {
        double objects = (double)r->values[i], bytes = (double)r->values[i + 1];
        double chance = r->period && objects && bytes ? -expm1(-bytes / objects / r->period) : 1;
        costs[i] = chance == 1 ? (int64_t)r->values[i + 1] : whole(r->p, bytes / chance);
        costs[i + 1] = chance == 1 ? (int64_t)r->values[i] : whole(r->p, objects / chance);
    }
}

static void contention_costs(struct pprof_text_reader *r, int64_t *costs) {
    double scale = MAX(r->period, 1),
           to_time = r->cycles_per_second ? 1e9 / r->cycles_per_second : 1;
    costs[0] = whole(r->p, (double)r->values[0] * scale * to_time);
    costs[1] = whole(r->p, (double)r->values[1] * scale);
}

static void count_costs(struct pprof_text_reader *r, int64_t *costs) {
    costs[0] = (int64_t)r->values[0];
}

static const struct text_kind {
    const char *pattern; /* of the first line */
    size_t value_count;
    void (*costs)(struct pprof_text_reader *r, int64_t *costs);
    bool stack_comes_first; /* on a line of its own, and then "t*:" with the values */
} kinds[] = {
    {"heap profile: *:*[*:*]*@*", 4, heap_costs, false},
    {"heap_v2/*", 4, heap_costs, true},
    {"--- contention*", 2, contention_costs, false},
    {"--- mutex:*", 2, contention_costs, false},
    {"* profile: total *", 1, count_costs, false},
};

/* As pprof names them, with the one that it shows first in front. */
static const char *const heap_events[][2] = {{"inuse_space", "inuse_space in bytes"},
                                             {"inuse_objects", ""},
                                             {"alloc_space", "alloc_space in bytes"},
                                             {"alloc_objects", ""}};

enum { LONGEST_HEADER = 256 };

static const struct text_kind *find_kind(const uint8_t **text, size_t *size,
                                         char header[LONGEST_HEADER]) {
    size_t length;
    const char *line = probe_next_line(text, size, &length);
    if (!line || length >= LONGEST_HEADER || memchr(line, ';', length))
        return NULL;
    snprintf(header, LONGEST_HEADER, "%.*s", (int)length, line);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_matches_wildcard(kinds[i].pattern, header))
            return &kinds[i];
    return NULL;
}

bool pprof_text_probe(const uint8_t *head, size_t size) {
    static const char java[] = "format = java"; /* whose addresses are keys to a list of names */
    char header[LONGEST_HEADER];
    return find_kind(&head, &size, header) && !memmem(head, size, java, strlen(java));
}

/* Reads up to MAX_VALUES numbers among blanks, colons and brackets, and returns how many. */
static size_t read_values(const char **text, uint64_t *values) {
    size_t count = 0;
    for (char *end; isdigit((unsigned char)*(*text += strspn(*text, " \t:[]"))); *text = end) {
        if (count == MAX_VALUES || (values[count++] = strtoull(*text, &end, 10)) > INT64_MAX)
            return 0;
    }
    return count;
}

static bool read_addresses(struct pprof_text_reader *r, const char *text) {
    char *end;
    for (; isxdigit((unsigned char)*(text += strspn(text, " \t"))); text = end)
        VEC_PUSH(&r->addresses, strtoull(text, &end, 16));
    return !*text;
}

static bool is_allocator(const struct profile *p, func_id id) {
    static const char *const names[] = {"malloc",           "calloc",        "realloc",
                                        "memalign",         "mallocx",       "aligned_alloc",
                                        "posix_memalign",   "operator new*", "je_*alloc*",
                                        "*prof_backtrace*", "_rjem_*",       "tcmalloc::*"};
    const struct func *func = profile_func(p, id);
    const char *object = text_base_name(profile_text(p, profile_object(p, func->object)->path));
    bool found = text_starts_with(object, "libjemalloc") || text_starts_with(object, "libtcmalloc");
    for (size_t i = 0; i < COUNT_OF(names) && !found; i++)
        found = text_matches_wildcard(names[i], profile_text(p, func->name));
    return found;
}

/* An allocation is its caller's, and not the allocator's that noted it. */
static void add_by_addresses(struct pprof_text_reader *r, const int64_t *costs) {
    struct address_namer *namer = &r->namer;
    for (size_t i = 0; i < r->addresses.count; i++) {
        uint32_t at = address_namer_find(namer, r->addresses.items[i] - 1);
        VEC_PUSH(&namer->stack, at);
        if (r->kind->costs == heap_costs && i + 1 < r->addresses.count &&
            is_allocator(r->p, namer->addresses.items[at].place.func))
            namer->stack.count = 0;
    }
    if (namer->stack.count)
        address_namer_test_call(namer, namer->stack.items[0]);
    address_namer_add_sample(namer, costs);
}

static void end_record(struct pprof_text_reader *r) {
    if (r->has_stack && r->has_values) {
        int64_t costs[MAX_VALUES];
        r->kind->costs(r, costs);
        struct place *named = r->named.items;
        for (size_t i = 0, last = r->named.count - 1; i < r->named.count / 2; i++) {
            struct place inner = named[i];
            named[i] = named[last - i];
            named[last - i] = inner;
        }
        if (r->named.count)
            stack_input_add(r->p, named, r->named.count, costs);
        else
            add_by_addresses(r, costs);
    }
    r->has_stack = r->has_values = false;
    r->addresses.count = r->named.count = 0;
}

/* Go's "#\t0x4b4188\tmain.retain+0x48\t/src/m.go:6", with more tabs to line them up. */
static void read_named_frame(struct pprof_text_reader *r, char *text) {
    char *rest, *address = strtok_r(text + 1, "\t", &rest), *name = strtok_r(NULL, "\t", &rest);
    char *file = strtok_r(NULL, "\t", &rest);
    if (!r->has_stack || !address || !text_starts_with(address, "0x") || !name)
        return;
    char *offset = strrchr(name, '+'), *line = file ? strrchr(file, ':') : NULL;
    if (offset)
        *offset = '\0';
    if (line)
        *line++ = '\0';
    struct func func = {.name = profile_string(r->p, name)};
    func.file = profile_string(r->p, file ? file : "");
    VEC_PUSH(&r->named, (struct place){.func = profile_add_func(r->p, &func),
                                       .file = func.file,
                                       .line = line ? (uint32_t)strtoul(line, NULL, 10) : 0});
}

/* "KEY = VALUE", of which two matter. */
static void read_setting(struct pprof_text_reader *r, const char *text) {
    double value = strtod(strchr(text, '=') + 1, NULL);
    value = value >= 1 && value < 0x1p63 ? value : 0;
    if (text_starts_with(text, "cycles/second"))
        r->cycles_per_second = value;
    else if (text_starts_with(text, "sampling period"))
        r->period = value > 1 ? value : 0;
}

static bool read_line(struct pprof_text_reader *r, char *line) {
    const char *at = line;
    if (*line == '#') {
        read_named_frame(r, line);
    } else if (r->kind->costs == contention_costs && strchr(line, '=')) {
        read_setting(r, line);
    } else if (r->kind->stack_comes_first && *line == 't') { /* the others are single threads */
        if (text_starts_with(line, "t*:") && r->has_stack) {
            at += strlen("t*:");
            return r->has_values = read_values(&at, r->values) == r->kind->value_count;
        }
    } else {
        end_record(r);
        r->has_values = read_values(&at, r->values) == r->kind->value_count;
        r->has_stack = *at == '@' && read_addresses(r, at + 1);
        return r->has_stack && (r->has_values || r->kind->stack_comes_first);
    }
    return true;
}

/* After the "@": heap_v2/N is the mean period, and Go's heap/N twice that. */
static void read_heap_period(struct pprof_text_reader *r, const char *header) {
    const char *slash = strrchr(header, '/');
    double period = slash ? (double)strtoull(slash + 1, NULL, 10) : 0;
    period /= strstr(header, "heap/") ? 2 : 1;
    r->period = period > 1 ? period : 0;
}

static void add_events(struct pprof_text_reader *r, char *header) {
    struct profile *p = r->p;
    if (r->kind->costs == heap_costs) {
        read_heap_period(r, header);
        for (size_t i = 0; i < COUNT_OF(heap_events); i++)
            p->events[profile_add_event(p, heap_events[i][0])].description =
                profile_string(p, heap_events[i][1]);
    } else if (r->kind->costs == contention_costs) {
        profile_add_event(p, "delay");
        profile_add_event(p, "contentions");
    } else {
        header[strcspn(header, " \t")] = '\0';
        profile_add_event(p, header);
    }
}

static void describe_events(struct pprof_text_reader *r) {
    struct profile *p = r->p;
    if (r->kind->costs == contention_costs)
        p->events[0].description =
            profile_string(p, r->cycles_per_second ? "delay in nanoseconds" : "delay in cycles");
    for (size_t i = 0; r->period && i < p->event_count; i++) {
        p->events[i].self = p->events[i].inclusive = ACCURACY_SAMPLED;
        if (r->kind->costs == heap_costs && i % 2 == 0)
            p->events[i].period = whole(p, r->period);
    }
}

/* Cuts the list of mappings off the text, reads it, and returns whether there was one. */
static bool take_maps(struct pprof_text_reader *r, const uint8_t *text, size_t *size) {
    static const char *const headings[] = {"MAPPED_LIBRARIES:", "--- Memory map: ---"};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        const uint8_t *maps = memmem(text, *size, headings[i], strlen(headings[i]));
        if (maps) {
            address_namer_read_maps(&r->namer, maps, *size - (size_t)(maps - text));
            *size = (size_t)(maps - text);
            return true;
        }
    }
    return false;
}

/* Returns whether the last line was left out for want of its end. */
static bool read_lines(struct pprof_text_reader *r, const uint8_t *file, const uint8_t *text,
                       size_t size) {
    struct buffer line = {0};
    uint64_t number = 0;
    for (; file < text; file++)
        number += *file == '\n';
    for (const uint8_t *end; (end = memchr(text, '\n', size)); text = end + 1) {
        size -= (size_t)(end - text) + 1;
        number++;
        line.count = 0;
        buffer_append(&line, text, (size_t)(end - text));
        char *start = (char *)buffer_text(&line);
        start[strcspn(start, "\r")] = '\0';
        start += strspn(start, " \t");
        if (*start && !read_line(r, start))
            skipped_lines_add(&r->skipped, number);
    }
    end_record(r);
    buffer_free(&line);
    return size;
}

bool pprof_text_read(struct input *in, const struct load_options *options, struct profile *p,
                     struct error *err) {
    const uint8_t *file;
    size_t size;
    if (!input_read_all(in, &file, &size, err))
        return false;
    const uint8_t *text = file;
    char header[LONGEST_HEADER];
    struct pprof_text_reader r = {p, address_namer_make(p, in, options),
                                  .kind = find_kind(&text, &size, header)};
    if (!r.kind) /* the probe saw only the start of the first line */
        return error_set_cause(err, "%s does not begin as a profile does", in->name);
    add_events(&r, header);
    bool has_maps = take_maps(&r, text, &size);
    bool is_open = read_lines(&r, file, text, size);
    describe_events(&r);
    if (in->cut_short || (!has_maps && is_open))
        profile_warn(p, "%s is cut short: records and names may be missing.", in->name);
    else if (!has_maps && r.namer.addresses.count && !memmem(text, size, "\n#\t", 3))
        profile_warn(p,
                     "%s lacks its list of mapped files, so its addresses have no names. It may "
                     "be cut short.",
                     in->name);
    skipped_lines_warn(&r.skipped, p, in->name, "a record of this format");
    profile_derive_from_stacks(p);
    address_namer_finish(&r.namer);
    VEC_FREE(&r.addresses);
    VEC_FREE(&r.named);
    return true;
}
