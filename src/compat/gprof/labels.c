/* The names under which reports show routines. */
#include "compat/gprof/subject.h"

#include "base/text.h"
#include "compat/gprof/binutils.h"

const char *subject_printable(struct gprof_subject *s, const char *text) {
    const char *at = text;
    while (*at >= ' ' && *at <= '~')
        at++;
    if (!*at)
        return text;
    struct buffer b = {0};
    text_append_printable(&b, text);
    text = arena_strdup(&s->arena, buffer_text(&b));
    buffer_free(&b);
    return text;
}

const char *subject_file(const struct gprof_subject *s, uint32_t routine) {
    const char *path = strings_text(&s->routines.files, s->routines.list.items[routine].file);
    return s->settings->shows_paths ? path : text_base_name(path);
}

const char *subject_name(struct gprof_subject *s, uint32_t routine) {
    return subject_printable(s, s->routines.list.items[routine].name);
}

static const char *demangled(struct gprof_subject *s, const char *name) {
    char *readable = binutils_demangle(name, s->settings->demangling);
    if (readable)
        name = arena_strdup(&s->arena, readable);
    free(readable);
    return name;
}

static const char *take_scratch(struct gprof_subject *s) {
    size_t length = s->scratch.text.count;
    s->scratch.text.count = 0;
    return arena_strndup(&s->arena, s->scratch.text.items, length);
}

static const char *with_position(struct gprof_subject *s, const char *name, uint32_t routine) {
    const struct gprof_routine *r = &s->routines.list.items[routine];
    printout_put(&s->scratch, name);
    printout_put(&s->scratch, " (");
    printout_put(&s->scratch, subject_file(s, routine));
    printout_put(&s->scratch, ":");
    printout_count(&s->scratch, 0, r->line);
    if (s->by_line) {
        printout_put(&s->scratch, " @ ");
        printout_hex(&s->scratch, r->address);
    }
    printout_put(&s->scratch, ")");
    return take_scratch(s);
}

const char *subject_label(struct gprof_subject *s, uint32_t routine) {
    if (s->labels[routine])
        return s->labels[routine];
    const struct gprof_settings *settings = s->settings;
    const struct gprof_routine *r = &s->routines.list.items[routine];
    const char *label = r->name;
    if (!settings->traditional || !s->from_gmon)
        label = demangled(s, label);
    if (settings->shows_file_names)
        subject_need_positions(s);
    if ((s->by_line || settings->shows_file_names) && r->file.index)
        label = with_position(s, label, routine);
    return s->labels[routine] = subject_printable(s, label);
}

const struct citation *subject_citation(struct gprof_subject *s, uint32_t routine) {
    struct citation *citation = &s->citations[routine];
    if (citation->text)
        return citation;
    const struct call_node *node = &s->graph.nodes[routine];
    printout_put(&s->scratch, subject_label(s, routine));
    if (node->cycle)
        printout_printf(&s->scratch, " <cycle %u>", node->cycle);
    if (s->numbers) {
        printout_put(&s->scratch, node->is_printed ? " [" : " (");
        printout_count(&s->scratch, 0, s->numbers[routine]);
        printout_put(&s->scratch, node->is_printed ? "]" : ")");
    }
    printout_put(&s->scratch, "\n");
    citation->length = (uint32_t)s->scratch.text.count;
    citation->text = take_scratch(s);
    citation->component = node->component;
    citation->sharing_calls = call_graph_whole(&s->graph, routine)->sharing_calls;
    return citation;
}
