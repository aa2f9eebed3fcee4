/* Folded stacks, as flame graphs take them: "main;solve;step 12". */
#include "formats/reader.h"

#include "base/text.h"
#include "formats/stack_input.h"
#include "model/stacks.h"

enum { MAX_COLUMNS = 2 };

struct folded_line {
    size_t stack_length;
    int64_t values[MAX_COLUMNS];
    bool was_rounded, is_too_large;
};

struct folded_reader {
    struct profile *p;
    size_t column_count;
    VEC(struct place) frames;
    uint64_t stacks, skipped, first_skipped;
    bool was_rounded, is_estimated;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Takes the number that ends the first `line->stack_length` bytes off them. */
static bool take_value(const char *text, struct folded_line *line, int64_t *value) {
    size_t end = line->stack_length;
    while (end && is_blank(text[end - 1]))
        end--;
    size_t start = end;
    while (start && !is_blank(text[start - 1]))
        start--;
    if (!start)
        return false;
    bool is_negative = text[start] == '-';
    size_t at = start + is_negative, first_digit = at;
    for (*value = 0; at < end && text[at] >= '0' && text[at] <= '9'; at++)
        line->is_too_large |= __builtin_mul_overflow(*value, 10, value) ||
                              __builtin_add_overflow(*value, text[at] - '0', value);
    if (at == first_digit)
        return false;
    if (at + 1 < end && text[at] == '.') {
        line->is_too_large |= __builtin_add_overflow(*value, text[++at] >= '5', value);
        for (; at < end && text[at] >= '0' && text[at] <= '9'; at++)
            line->was_rounded |= text[at] != '0';
    }
    *value = is_negative && !line->is_too_large ? -*value : *value;
    while (start && is_blank(text[start - 1]))
        start--;
    line->stack_length = start;
    return at == end;
}

static bool parse_line(const char *text, size_t length, size_t columns, struct folded_line *line) {
    *line = (struct folded_line){.stack_length = length};
    while (columns--)
        if (!take_value(text, line, &line->values[columns]))
            return false;
    return true;
}

/* Ruby's frames may start with "#<Class", so a comment needs a blank after its mark. */
static bool is_comment(const char *text, size_t length) {
    size_t mark = length && text[0] == '#' ? 1 : length > 1 && memcmp(text, "//", 2) == 0 ? 2 : 0;
    return mark && (length == mark || is_blank(text[mark]));
}

/* How many counts the first lines end in: two in the output of difffolded.pl, and 0 if they are
 * not folded stacks. */
static size_t count_columns(const uint8_t *head, size_t size) {
    size_t lines = 0, with_one = 0, with_two = 0, length;
    bool has_semicolon = memchr(head, ';', size), is_all = size < INPUT_PEEK_SIZE;
    if (memchr(head, '\0', size))
        return 0;
    for (const char *text; (text = probe_next_line(&head, &size, &length));) {
        struct folded_line line;
        bool has_one = parse_line(text, length, 1, &line);
        if (is_comment(text, length) || (!size && !has_one && (lines || !is_all)))
            continue; /* the last may be only the start of a line */
        lines++;
        with_one += has_one;
        with_two += parse_line(text, length, 2, &line);
    }
    if (!lines)
        return !is_all && has_semicolon;
    if (with_one < lines && (!has_semicolon || 2 * with_one < lines))
        return 0;
    return with_two == with_one && with_two > 1 ? 2 : 1;
}

bool folded_probe(const uint8_t *head, size_t size) {
    return count_columns(head, size) > 0;
}

static void add_stack(struct folded_reader *r, const char *text, const struct folded_line *line) {
    const char *end = text + line->stack_length;
    r->frames.count = 0;
    for (const char *stop; text <= end && line->stack_length; text = stop + 1) {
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
    stack_input_add(r->p, r->frames.items, r->frames.count, line->values);
    r->was_rounded |= line->was_rounded;
    r->stacks++;
}

static bool read_lines(struct folded_reader *r, struct input *in, struct error *err) {
    size_t length;
    bool is_cut = false;
    for (const char *text; (text = input_line(in, &length));) {
        struct folded_line line;
        size_t indent = strspn(text, " \t");
        if (indent == length || is_comment(text + indent, length - indent))
            continue;
        bool is_stack = parse_line(text, length, r->column_count, &line);
        if (in->line_is_open && (in->cut_short || !is_stack)) {
            is_cut = true;
        } else if (!is_stack) {
            r->first_skipped = r->skipped++ ? r->first_skipped : in->line_number;
        } else if (line.is_too_large) {
            error_set_cause(err, "%s, line %llu: the count does not fit 64 bits", in->name,
                            (unsigned long long)in->line_number);
            return error_set_remedy(err, "mend or delete that line");
        } else {
            line.stack_length -= MIN(indent, line.stack_length);
            add_stack(r, text + indent, &line);
            if (in->line_is_open)
                profile_warn(r->p, "%s does not end with a newline, so it may be cut short.",
                             in->name);
        }
    }
    if (is_cut || in->cut_short)
        profile_warn(r->p, "%s is cut short: the figures cover only its %s whole stacks.", in->name,
                     text_grouped((int64_t)r->stacks).text);
    return input_ok(in, err);
}

bool folded_read(struct input *in, const struct load_options *options, struct profile *p,
                 struct error *err) {
    (void)options;
    size_t size;
    const uint8_t *head = input_peek(in, &size);
    struct folded_reader r = {.p = p, .column_count = count_columns(head, size) == 2 ? 2 : 1};
    for (size_t i = 0; i < r.column_count; i++) {
        profile_add_event(p, r.column_count == 1 ? "samples" : i ? "after" : "before");
        p->events[i].self = p->events[i].inclusive = ACCURACY_SAMPLED;
    }
    bool ok = read_lines(&r, in, err);
    VEC_FREE(&r.frames);
    if (!ok)
        return false;
    if (r.skipped == 1)
        profile_warn(p, "Line %llu of %s is not a stack and a count, and is left out.",
                     (unsigned long long)r.first_skipped, in->name);
    else if (r.skipped)
        profile_warn(
            p, "%s lines of %s, from line %llu on, are not a stack and a count, and are left out.",
            text_grouped((int64_t)r.skipped).text, in->name, (unsigned long long)r.first_skipped);
    if (r.was_rounded)
        profile_warn(p, "Some counts in %s have fractions, and each is rounded.", in->name);
    if (r.is_estimated)
        stack_input_mark_estimated(p, in->name);
    profile_derive_from_stacks(p);
    return true;
}
