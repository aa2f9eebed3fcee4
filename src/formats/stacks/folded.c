/* Folded stacks, as flame graphs take them: "main;solve;step 12". */
#include "formats/reader.h"

#include "base/text.h"
#include "formats/stack_input.h"
#include "formats/stacks/decimal.h"
#include "model/stacks.h"

enum { MAX_COLUMNS = 2 };

/* A comment that settles how many counts end each line. */
#define COLUMNS_COMMENT "# counts: "

struct folded_line {
    size_t stack_length;
    struct decimal values[MAX_COLUMNS];
};

struct folded_reader {
    struct profile *p;
    struct input *in;
    size_t column_count;     /* 0 while every line so far may have two */
    struct buffer undecided; /* those lines, each with a NUL after it */

    VEC(struct place) frames;
    VEC(int64_t) billionths; /* parallel to the values of `stack_self`, as far as there are any */
    int decimals;            /* the most that any count has */
    uint64_t stacks;
    struct skipped_lines skipped;
    bool was_rounded, is_estimated;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Takes the number that ends the first `*length` bytes off them. */
static bool take_value(const char *text, size_t *length, struct decimal *value) {
    size_t end = *length;
    while (end && is_blank(text[end - 1]))
        end--;
    size_t start = end;
    while (start && !is_blank(text[start - 1]))
        start--;
    if (!start || !decimal_parse(text + start, end - start, value))
        return false;
    while (start && is_blank(text[start - 1]))
        start--;
    *length = start;
    return true;
}

static bool parse_line(const char *text, size_t length, size_t columns, struct folded_line *line) {
    *line = (struct folded_line){.stack_length = length};
    while (columns--)
        if (!take_value(text, &line->stack_length, &line->values[columns]))
            return false;
    return true;
}

/* Ruby's frames may start with "#<Class", so a comment needs a blank after its mark. */
static bool is_comment(const char *text, size_t length) {
    size_t mark = length && text[0] == '#' ? 1 : length > 1 && memcmp(text, "//", 2) == 0 ? 2 : 0;
    return mark && (length == mark || is_blank(text[mark]));
}

bool folded_probe(const uint8_t *head, size_t size) {
    size_t lines = 0, with_count = 0, length;
    bool has_semicolon = memchr(head, ';', size), is_all = size < INPUT_PEEK_SIZE;
    if (memchr(head, '\0', size))
        return false;
    for (const char *text; (text = probe_next_line(&head, &size, &length));) {
        struct folded_line line;
        bool has_count = parse_line(text, length, 1, &line);
        if (is_comment(text, length) || (!size && !has_count && (lines || !is_all)))
            continue; /* the last may be only the start of a line */
        lines++;
        with_count += has_count;
    }
    if (!lines)
        return !is_all && has_semicolon;
    return with_count == lines || (has_semicolon && 2 * with_count >= lines);
}

static void add_value(struct folded_reader *r, uint32_t row, size_t column, struct decimal value) {
    profile_add_values(r->p, &r->p->stack_self, row, column, &value.whole, 1);
    r->was_rounded |= value.was_rounded;
    r->decimals = MAX(r->decimals, value.decimals);
    size_t at = row * r->column_count + column;
    while (value.billionths && r->billionths.count <= at)
        VEC_PUSH(&r->billionths, 0);
    if (value.billionths)
        r->billionths.items[at] = saturated_sum(r->billionths.items[at], value.billionths);
}

static void add_stack(struct folded_reader *r, const char *text, const struct folded_line *line) {
    const char *end = text + line->stack_length;
    text += MIN(strspn(text, " \t"), line->stack_length);
    r->frames.count = 0;
    for (const char *stop, *first = text; text <= end && first < end; text = stop + 1) {
        stop = memchr(text, ';', (size_t)(end - text));
        stop = stop ? stop : end;
        struct func func = {.name = strings_intern(&r->p->strings, text, (size_t)(stop - text))};
        if (!func.name.index)
            func.name = profile_string(r->p, "[unknown]");
        if (!r->frames.count && strcmp(profile_text(r->p, func.name), ESTIMATED_STACKS_MARK) == 0)
            r->is_estimated = true;
        else
            VEC_PUSH(&r->frames, (struct place){.func = profile_add_func(r->p, &func)});
    }
    uint32_t row = stack_input_row(r->p, r->frames.items, r->frames.count, (unit_id){0});
    for (size_t column = 0; column < r->column_count; column++)
        add_value(r, row, column, line->values[column]);
}

static const char *next_undecided(const struct folded_reader *r, const char *text) {
    text = text ? text + strlen(text) + 1 : r->undecided.items;
    return text && text < r->undecided.items + r->undecided.count ? text : NULL;
}

static void set_columns(struct folded_reader *r, size_t count) {
    r->column_count = count;
    for (size_t i = 0; i < count; i++) {
        profile_add_event(r->p, count == 1 ? "samples" : i ? "after" : "before");
        r->p->events[i].self = r->p->events[i].inclusive = ACCURACY_SAMPLED;
    }
    struct folded_line line;
    for (const char *text = NULL; (text = next_undecided(r, text));)
        if (parse_line(text, strlen(text), count, &line))
            add_stack(r, text, &line);
    buffer_free(&r->undecided);
}

/* difffolded.pl writes each stack once, and it is seldom that all end in the same function. Stacks
 * that end in "Thread 1" and "Thread 2" do. */
static bool seem_to_have_two_counts(const struct folded_reader *r) {
    struct strings stacks, last_frames;
    strings_init(&stacks);
    strings_init(&last_frames);
    struct folded_line line;
    size_t lines = 0;
    for (const char *text = NULL; (text = next_undecided(r, text)); lines++) {
        parse_line(text, strlen(text), 2, &line);
        const char *semicolon = memrchr(text, ';', line.stack_length);
        const char *last = semicolon ? semicolon + 1 : text;
        strings_intern(&stacks, text, line.stack_length);
        strings_intern(&last_frames, last, line.stack_length - (size_t)(last - text));
    }
    bool has_two = stacks.texts.count - 1 == lines && last_frames.texts.count - 1 > 1;
    strings_free(&stacks);
    strings_free(&last_frames);
    return has_two;
}

static void guess_columns(struct folded_reader *r) {
    bool has_two = seem_to_have_two_counts(r);
    if (r->undecided.count)
        profile_warn(
            r->p,
            "Every line of %s ends in two numbers, which are taken for %s. If %s, "
            "begin the file with the line '" COLUMNS_COMMENT "%d'.",
            r->in->name, has_two ? "two counts, before and after" : "the end of a name and a count",
            has_two ? "the first belongs to a name" : "they are two counts, before and after",
            has_two ? 1 : 2);
    set_columns(r, has_two ? 2 : 1);
}

static void read_comment(struct folded_reader *r, const char *text) {
    if (r->column_count || !text_starts_with(text, COLUMNS_COMMENT))
        return;
    size_t count = strtoul(text + strlen(COLUMNS_COMMENT), NULL, 10);
    if (count && count <= MAX_COLUMNS)
        set_columns(r, count);
}

static void take_stack(struct folded_reader *r, const char *text, size_t length,
                       const struct folded_line *line) {
    struct folded_line as_two;
    r->stacks++;
    if (!r->column_count && !memchr(text, '\0', length) && parse_line(text, length, 2, &as_two) &&
        !as_two.values[0].is_too_large) {
        buffer_append(&r->undecided, text, length + 1);
        return;
    }
    if (!r->column_count)
        set_columns(r, 1);
    add_stack(r, text, line);
}

static bool read_lines(struct folded_reader *r, struct error *err) {
    struct input *in = r->in;
    size_t length;
    bool is_cut = false;
    for (const char *text; (text = input_line(in, &length));) {
        struct folded_line line;
        size_t indent = strspn(text, " \t");
        if (indent == length || is_comment(text + indent, length - indent)) {
            read_comment(r, text + indent);
            continue;
        }
        bool is_stack = parse_line(text, length, MAX(r->column_count, 1), &line);
        /* After lines of two numbers, an open one of one has lost its end. */
        bool lacks_second = in->line_is_open && r->undecided.count &&
                            !parse_line(text, length, 2, &(struct folded_line){0}) &&
                            seem_to_have_two_counts(r);
        if (in->line_is_open && (in->cut_short || !is_stack || lacks_second)) {
            is_cut = true;
        } else if (!is_stack) {
            skipped_lines_add(&r->skipped, in->line_number);
        } else if (line.values[0].is_too_large || line.values[1].is_too_large) {
            error_set_cause(err, "%s, line %llu: the count does not fit 64 bits", in->name,
                            (unsigned long long)in->line_number);
            return error_set_remedy(err, "mend or delete that line");
        } else {
            take_stack(r, text, length, &line);
            if (in->line_is_open)
                profile_warn(r->p, "%s does not end with a newline, so it may be cut short.",
                             in->name);
        }
    }
    if (!r->column_count)
        guess_columns(r);
    if (is_cut || in->cut_short)
        profile_warn(r->p, "%s is cut short: the figures cover only its %s whole stacks.", in->name,
                     text_grouped((int64_t)r->stacks).text);
    return input_ok(in, err);
}

/* Costs are whole numbers, so fractions that do not add up to such make the unit smaller. */
static const struct small_unit {
    const char *prefix, *words;
    int64_t in_one;
} units[] = {{"", "", 1},
             {"milli", "thousandths", 1000},
             {"micro", "millionths", 1000000},
             {"nano", "billionths", BILLION}};

/* The one that holds every digit, or else the smallest in which sums keep clear of overflow. */
static const struct small_unit *choose_unit(const struct folded_reader *r) {
    const struct table *table = &r->p->stack_self;
    bool has_fraction = false;
    double total = 0;
    for (size_t i = 0; i < r->billionths.count; i++) {
        has_fraction |= r->billionths.items[i] % BILLION != 0;
        total += (double)llabs(r->billionths.items[i]) / BILLION;
    }
    for (size_t i = 0; has_fraction && i < table->count * table->width; i++)
        total += (double)(table->values[i] < 0 ? -(uint64_t)table->values[i]
                                               : (uint64_t)table->values[i]);
    const struct small_unit *unit = &units[has_fraction ? (r->decimals + 2) / 3 : 0];
    while (unit > units && total * (double)unit->in_one > 0x1p53)
        unit--;
    return unit;
}

static void add_fractions(struct folded_reader *r) {
    struct profile *p = r->p;
    const struct small_unit *unit = choose_unit(r);
    int64_t step = BILLION / unit->in_one;
    for (size_t i = 0; r->billionths.count && i < p->stack_self.count * r->column_count; i++) {
        int64_t fraction = i < r->billionths.count ? r->billionths.items[i] : 0;
        int64_t *value = &p->stack_self.values[i];
        r->was_rounded |= fraction % step != 0 && unit == units;
        p->overflowed |= __builtin_add_overflow(
            *value * unit->in_one, fraction / step + 2 * (fraction % step) / step, value);
    }
    if (r->was_rounded)
        profile_warn(p, "Some counts in %s have more digits than fit, and are rounded.",
                     r->in->name);
    if (unit == units)
        return;
    for (size_t i = 0; i < r->column_count; i++) {
        char *name = xasprintf("%s%s", unit->prefix, profile_text(p, p->events[i].name));
        p->events[i].name = profile_string(p, name);
        free(name);
    }
    profile_warn(p, "The counts in %s have fractions, so they are given in %s, as '%s'.",
                 r->in->name, unit->words, profile_text(p, p->events[0].name));
}

bool folded_read(struct input *in, const struct load_options *options, struct profile *p,
                 struct error *err) {
    (void)options;
    struct folded_reader r = {.p = p, .in = in};
    bool ok = read_lines(&r, err);
    if (ok) {
        skipped_lines_warn(&r.skipped, p, in->name, "a stack and a count");
        add_fractions(&r);
        if (r.is_estimated)
            stack_input_mark_estimated(p, in->name);
        profile_derive_from_stacks(p);
    }
    VEC_FREE(&r.frames);
    VEC_FREE(&r.billionths);
    buffer_free(&r.undecided);
    return ok;
}
