#include "formats/callgrind/output.h"

struct cachegrind_line {
    str_id file, name;
    uint32_t line;
};

struct sorted_line {
    const char *file, *name; /* interned, so equal texts are equal pointers */
    uint32_t line, row;
};

static int compare_lines(const void *left, const void *right) {
    const struct sorted_line *a = left, *b = right;
    if (a->file != b->file)
        return strcmp(a->file, b->file);
    return a->name != b->name ? strcmp(a->name, b->name) : COMPARE(a->line, b->line);
}

static struct table sum_lines(const struct callgrind_output *s) {
    const struct profile *p = s->p;
    struct table lines = table_make(sizeof(struct cachegrind_line), p->event_count);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct self_key *self = table_key(&p->self, row);
        const struct written_func *func =
            table_key(&s->funcs, s->func_rows[self->place.func.index]);
        struct cachegrind_line key = {self->place.file, func->name, self->place.line};
        uint32_t line = table_intern(&lines, &key);
        costs_add(table_values(&lines, line), table_values(&p->self, row), p->event_count);
    }
    return lines;
}

void cachegrind_write(FILE *out, const struct profile *p, const struct callgrind_options *options) {
    struct callgrind_options folded = *options;
    folded.fold_depths = true;
    struct callgrind_output s;
    callgrind_output_open(&s, out, p, &folded);
    callgrind_put_descs(&s);
    callgrind_put_command(&s, "cmd: ");
    callgrind_put_events(&s);

    struct table lines = sum_lines(&s);
    VEC(struct sorted_line) sorted = {0};
    for (uint32_t row = 0; row < lines.count; row++) {
        const struct cachegrind_line *key = table_key(&lines, row);
        VEC_PUSH(&sorted, (struct sorted_line){key->file.index ? profile_text(p, key->file) : "???",
                                               strings_text(&s.names, key->name), key->line, row});
    }
    VEC_SORT(&sorted, compare_lines);
    for (size_t i = 0; i < sorted.count; i++) {
        const struct sorted_line *line = &sorted.items[i];
        bool is_new_file = i == 0 || line->file != line[-1].file;
        if (is_new_file)
            callgrind_put_line(&s, "fl=", line->file);
        if (is_new_file || line->name != line[-1].name)
            callgrind_put_line(&s, "fn=", line->name);
        callgrind_put_number(&s, line->line, 10);
        callgrind_put_costs(&s, table_values(&lines, line->row), false);
    }
    buffer_puts(&s.text, "summary:");
    callgrind_put_costs(&s, p->totals, false);
    VEC_FREE(&sorted);
    table_free(&lines);
    callgrind_output_close(&s);
}
