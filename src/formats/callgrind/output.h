/* What the Callgrind and Cachegrind writers share: the chosen columns, the functions under their
 * written names, and buffered output that avoids printf. */
#pragma once

#include "base/buffer.h"
#include "formats/callgrind_writer.h"

struct written_func {
    str_id name; /* in the output's `names` */
    str_id file, object;
};

struct callgrind_output {
    const struct profile *p;
    const struct callgrind_options *options;
    int columns[PROFILE_MAX_EVENTS];
    size_t column_count;

    struct strings names;
    struct table funcs;  /* written_func: functions that would be written alike are one */
    uint32_t *func_rows; /* by func_id */

    FILE *out;
    struct buffer text;
};

void callgrind_output_open(struct callgrind_output *s, FILE *out, const struct profile *p,
                           const struct callgrind_options *options);
/* Writes what is left, and frees. */
void callgrind_output_close(struct callgrind_output *s);

/* `key`, then `value` on the same line whatever it holds, or "???" if it is empty. */
void callgrind_put_line(struct callgrind_output *s, const char *key, const char *value);
void callgrind_put_descs(struct callgrind_output *s);
void callgrind_put_command(struct callgrind_output *s, const char *key);
void callgrind_put_events(struct callgrind_output *s);
/* Ends a line with a cost for each column, from `costs` by event. Zeros at the end are left out
 * if `trim`, but never the first. */
void callgrind_put_costs(struct callgrind_output *s, const int64_t *costs, bool trim);

static inline void callgrind_put_char(struct callgrind_output *s, char c) {
    VEC_PUSH(&s->text, c);
}

static inline void callgrind_put_number(struct callgrind_output *s, uint64_t value, unsigned base) {
    VEC_RESERVE(&s->text, s->text.count + 20);
    size_t length = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        length++;
    s->text.count += length;
    for (char *at = s->text.items + s->text.count; length--; value /= base)
        *--at = "0123456789abcdef"[value % base];
}
