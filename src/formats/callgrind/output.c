#include "formats/callgrind/output.h"

#include "formats/callgrind_name.h"

enum { FLUSH_SIZE = 64 << 10 };

static void choose_columns(struct callgrind_output *s) {
    const struct callgrind_options *options = s->options;
    s->column_count = options->events ? options->event_count : s->p->event_count;
    for (size_t i = 0; i < s->column_count; i++)
        s->columns[i] = options->events ? options->events[i] : (int)i;
}

static void append_word(const struct callgrind_output *s, struct buffer *b, const char *name,
                        size_t length) {
    static const char *const below_main[] = {"_start", "__libc_start_call_main"};
    for (size_t i = 0; s->options->valgrind_names && i < COUNT_OF(below_main); i++) {
        if (strlen(below_main[i]) == length && memcmp(below_main[i], name, length) == 0) {
            buffer_puts(b, "(below main)");
            return;
        }
    }
    buffer_append(b, name, length);
}

static void append_name(struct callgrind_output *s, struct buffer *b, struct func func) {
    const char *name = profile_text(s->p, func.name), *callers = profile_text(s->p, func.callers);
    name = *name ? name : "???";
    if (s->options->valgrind_names && func.flags & FUNC_UNNAMED)
        buffer_printf(b, "0x%016llx", (unsigned long long)func.address);
    else
        append_word(s, b, name, strlen(name));
    func.name = func.callers = (str_id){0};
    func.depth = s->options->fold_depths ? 0 : func.depth;
    callgrind_append_name(b, s->p, &func);
    for (size_t length; *callers; callers += 1 + length) {
        length = strcspn(callers + 1, "'");
        buffer_append(b, callers, 1);
        append_word(s, b, callers + 1, length);
    }
}

void callgrind_output_open(struct callgrind_output *s, FILE *out, const struct profile *p,
                           const struct callgrind_options *options) {
    *s = (struct callgrind_output){.p = p,
                                   .options = options,
                                   .out = out,
                                   .funcs = table_make(sizeof(struct written_func), 0),
                                   .func_rows = xcalloc(p->funcs.count, sizeof *s->func_rows)};
    choose_columns(s);
    strings_init(&s->names);
    struct buffer name = {0};
    for (uint32_t i = 0; i < p->funcs.count; i++) {
        const struct func *func = profile_func(p, (func_id){i});
        name.count = 0;
        append_name(s, &name, *func);
        struct written_func written = {strings_intern(&s->names, name.items, name.count),
                                       func->file, profile_object(p, func->object)->path};
        s->func_rows[i] = table_intern(&s->funcs, &written);
    }
    buffer_free(&name);
}

static void flush(struct callgrind_output *s) {
    fwrite(s->text.items, 1, s->text.count, s->out);
    s->text.count = 0;
}

void callgrind_output_close(struct callgrind_output *s) {
    flush(s);
    buffer_free(&s->text);
    strings_free(&s->names);
    table_free(&s->funcs);
    free(s->func_rows);
}

void callgrind_put_line(struct callgrind_output *s, const char *key, const char *value) {
    buffer_puts(&s->text, key);
    value = value[strspn(value, " \t\r\n")] ? value : "???";
    for (size_t length; value[length = strcspn(value, "\r\n")]; value += length + 1) {
        buffer_append(&s->text, value, length);
        callgrind_put_char(s, ' ');
    }
    buffer_puts(&s->text, value);
    callgrind_put_char(s, '\n');
}

void callgrind_put_descs(struct callgrind_output *s) {
    for (size_t i = 0; i < s->options->desc_count; i++)
        callgrind_put_line(s, "desc: ", s->options->descs[i]);
}

void callgrind_put_command(struct callgrind_output *s, const char *key) {
    const char *command = s->options->command;
    command = command ? command : profile_fact(s->p, "command");
    callgrind_put_line(s, key, command ? command : "");
}

void callgrind_put_events(struct callgrind_output *s) {
    buffer_puts(&s->text, "events:");
    for (size_t i = 0; i < s->column_count; i++) {
        const char *name = profile_text(s->p, s->p->events[s->columns[i]].name);
        callgrind_put_char(s, ' ');
        for (name = *name ? name : "???"; *name; name++)
            callgrind_put_char(s, (unsigned char)*name <= ' ' ? '_' : *name);
    }
    callgrind_put_char(s, '\n');
}

void callgrind_put_costs(struct callgrind_output *s, const int64_t *costs, bool trim) {
    size_t count = s->column_count;
    while (trim && count > 1 && !costs[s->columns[count - 1]])
        count--;
    for (size_t i = 0; i < count; i++) {
        int64_t cost = costs[s->columns[i]];
        callgrind_put_char(s, ' ');
        if (cost < 0)
            callgrind_put_char(s, '-');
        callgrind_put_number(s, cost < 0 ? -(uint64_t)cost : (uint64_t)cost, 10);
    }
    callgrind_put_char(s, '\n');
    if (s->text.count >= FLUSH_SIZE)
        flush(s);
}
