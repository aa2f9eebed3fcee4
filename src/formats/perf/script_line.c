#include "formats/perf/script_line.h"

#include "base/alloc.h"

#include <string.h>

/* Where nothing else tells numbers apart, the widths to which perf pads them do. */
enum { PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, MAX_WORDS = 24 };

static const char blanks[] = " \t", digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

struct perf_word {
    const char *text;
    size_t length, width; /* the latter with the blanks before it */
};

static struct perf_word word_at(const char *text) {
    size_t gap = strspn(text, blanks), length = strcspn(text + gap, blanks);
    return (struct perf_word){text + gap, length, gap + length};
}

static struct perf_word word_after(struct perf_word word) {
    return word_at(word.text + word.length);
}

static bool is_made_of(struct perf_word word, const char *characters) {
    return word.length && strspn(word.text, characters) >= word.length;
}

static bool is_address(struct perf_word word) {
    return is_made_of(word, hex_digits) && word.length <= ADDRESS_WIDTH;
}

static bool is_padded_address(struct perf_word word) {
    return is_address(word) && word.width > ADDRESS_WIDTH;
}

static bool is_label(struct perf_word word) {
    return word.length > 1 && word.text[word.length - 1] == ':';
}

static bool is_time(struct perf_word word) {
    return is_label(word) && strspn(word.text, "0123456789.") == word.length - 1 &&
           memchr(word.text, '.', word.length);
}

static bool is_cpu(struct perf_word word) {
    return *word.text == '[' && 2 + strspn(word.text + 1, "-0123456789") == word.length;
}

static bool is_task(struct perf_word word) {
    return is_made_of(word, "-/0123456789");
}

/* The bracket that opens the object. A symbol of C++ has brackets too, but no path in them. */
static const char *find_object(const char *text) {
    const char *found = NULL, *last = NULL;
    for (const char *at = text; (at = strchr(at, '(')); at++) {
        if (at > text && at[-1] != ' ')
            continue;
        last = at;
        if (at[1] == '/' || at[1] == '[')
            found = at;
    }
    const char *close = last ? strchr(last, ')') : NULL;
    return found ? found : close && !close[1 + strspn(close + 1, blanks)] ? last : NULL;
}

/* Its path may have brackets too, as in "(/tmp/a (deleted))". */
static struct perf_field object_at(const char *open) {
    const char *at = open + 1;
    for (size_t depth = 1; *at && (depth += (*at == '(') - (*at == ')'));)
        at++;
    return (struct perf_field){open + 1, (size_t)(at - open - 1)};
}

static bool field_is(struct perf_field field, const char *text) {
    return field.length == strlen(text) && memcmp(field.text, text, field.length) == 0;
}

static struct perf_field symbol_between(const char *start, const char *end) {
    while (end > start && strchr(blanks, end[-1]))
        end--;
    const char *offset = end;
    while (offset > start && strchr(hex_digits, offset[-1]))
        offset--;
    if (offset - start > 3 && memcmp(offset - 3, "+0x", 3) == 0)
        end = offset - 3;
    return (struct perf_field){start, (size_t)(end - start)};
}

bool perf_parse_frame(const char *text, struct perf_frame *frame) {
    struct perf_word address = word_at(text);
    if (!is_address(address))
        return false;
    const char *symbol = word_after(address).text, *object = find_object(symbol);
    *frame = (struct perf_frame){strtoull(address.text, NULL, 16),
                                 symbol_between(symbol, object ? object : strchr(symbol, '\0')),
                                 object ? object_at(object) : (struct perf_field){"", 0}, false};
    frame->is_inlined = field_is(frame->object, "inlined");
    if (frame->is_inlined || field_is(frame->object, "[unknown]"))
        frame->object.length = 0;
    if (field_is(frame->symbol, "[unknown]"))
        frame->symbol.length = 0;
    return true;
}

static void take_period(struct perf_heading *h, struct perf_word word) {
    h->period = strtoll(word.text, NULL, 10);
    h->has_period = true;
}

/* The fields before the time, from the last back, since a command may have any words in it. */
static void parse_task(struct perf_heading *h, const struct perf_word *words, size_t count) {
    if (count > 1 && is_made_of(words[count - 2], "-0123456789") &&
        is_made_of(words[count - 1], ":.0123456789") && !is_made_of(words[count - 1], digits))
        count -= 2; /* the date */
    if (count > 1 && is_made_of(words[count - 1], "KUHGgMESp") &&
        (is_cpu(words[count - 2]) || is_task(words[count - 2])))
        count--;
    count -= count && is_cpu(words[count - 1]);
    if (count && is_task(words[count - 1])) {
        char *slash;
        h->tid = (uint32_t)strtol(words[--count].text, &slash, 10);
        h->has_tid = true;
        if ((h->has_pid = *slash == '/')) {
            h->pid = h->tid;
            h->tid = (uint32_t)strtol(slash + 1, NULL, 10);
        }
    }
    if (count)
        h->command = (struct perf_field){
            words->text, (size_t)(words[count - 1].text - words->text) + words[count - 1].length};
}

/* The position of the time, or else of the event, or else `count`. */
static size_t find_label(const struct perf_word *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_time(words[i]))
            return i;
    /* In "tmux: server" it is part of the command. Only a tracepoint has more text after it. */
    for (size_t i = 0; i < count; i++)
        if (is_label(words[i]) &&
            (i + 1 == count || memchr(words[i].text, ':', words[i].length - 1) ||
             (i && (is_task(words[i - 1]) || is_cpu(words[i - 1])))))
            return i;
    return count;
}

/* A sample without a stack ends in its one frame. The address of the data may come before. */
static void parse_tail(struct perf_heading *h, const char *tail) {
    struct perf_word word = word_at(tail);
    const char *frame = is_address(word) && find_object(word.text) ? tail : NULL;
    for (; word.length; word = word_after(word))
        frame = is_padded_address(word) ? word.text : frame;
    h->has_frame = frame && perf_parse_frame(frame, &h->frame);
}

struct perf_heading perf_parse_heading(const char *line) {
    struct perf_heading h = {.command.text = "", .event.text = ""};
    struct perf_word words[MAX_WORDS];
    size_t count = 0;
    for (struct perf_word word = word_at(line);
         word.length && count < MAX_WORDS && !is_padded_address(word); word = word_after(word))
        words[count++] = word;
    size_t task_end = find_label(words, count), next = task_end;
    h.has_time = next < count && is_time(words[next]);
    next += h.has_time;
    if (h.has_time && next < count && is_made_of(words[next], digits) &&
        (words[next].width >= PERIOD_WIDTH || (next + 1 < count && is_label(words[next + 1]))))
        take_period(&h, words[next++]);
    else if (!h.has_time && task_end && is_made_of(words[task_end - 1], digits) &&
             words[task_end - 1].width >= PERIOD_WIDTH)
        take_period(&h, words[--task_end]);
    if (next < count && is_label(words[next])) {
        h.event = (struct perf_field){words[next].text, words[next].length - 1};
        next++;
    }
    parse_task(&h, words, task_end);
    if (next)
        parse_tail(&h, words[next - 1].text + words[next - 1].length);
    else
        parse_tail(&h, line);
    return h;
}
