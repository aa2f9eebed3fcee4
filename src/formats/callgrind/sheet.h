/* What the Callgrind and Cachegrind writers share: the chosen columns, the functions under their
 * written names, and buffered output that avoids printf. */
#pragma once

#include "base/buffer.h"
#include "formats/callgrind_writer.h"

struct written_func {
    str_id name; /* in the sheet's `names` */
    str_id file, object;
};

struct sheet {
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

void sheet_open(struct sheet *s, FILE *out, const struct profile *p,
                const struct callgrind_options *options);
/* Writes what is left, and frees. */
void sheet_close(struct sheet *s);

/* `key`, then `value` on the same line whatever it holds, or "???" if it is empty. */
void sheet_put_line(struct sheet *s, const char *key, const char *value);
void sheet_put_descs(struct sheet *s);
void sheet_put_command(struct sheet *s, const char *key);
void sheet_put_events(struct sheet *s);
/* Ends a line with a cost for each column, from `costs` by event. Zeros at the end are left out
 * if `trim`, but never the first. */
void sheet_put_costs(struct sheet *s, const int64_t *costs, bool trim);

static inline void sheet_put_char(struct sheet *s, char c) {
    VEC_PUSH(&s->text, c);
}

static inline void sheet_put_number(struct sheet *s, uint64_t value, unsigned base) {
    VEC_RESERVE(&s->text, s->text.count + 20);
    size_t length = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        length++;
    s->text.count += length;
    for (char *at = s->text.items + s->text.count; length--; value /= base)
        *--at = "0123456789abcdef"[value % base];
}
