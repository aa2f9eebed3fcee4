/* The loops and functions that the page plots by intensity and speed. */
#include "render/arithmetic.h"
#include "render/html/document.h"

enum { MOST_POINTS = 30 };
static const double LEAST_SHARE = 0.1; /* percent of the operations */

bool document_has_mix(const struct document *doc) {
    return subject_has_mix(doc->subject) && subject_find_event(doc->subject, "cpu_ns") >= 0;
}

static void write_figures(struct json *json, struct mix_row row) {
    json_int(json, "flops", row.counts[MIX_FLOPS].value);
    json_int(json, "time", row.time_ns);
    json_double(json, "vectorPercent", row.vector_percent);
    json_double(json, "perByte", row.flops_per_byte);
    json_double(json, "gflops", row.gflops);
    json_double(json, "gigabytes", row.gigabytes);
    json_bool(json, "estimated", row.estimated);
}

static void write_loop(struct document *doc, struct json *json, const struct mix_view *m,
                       uint32_t id) {
    struct loop_row loop = view_loop(m->events[MIX_FLOPS], id);
    document_want_line(doc, loop.function, loop.at);
    json_int(json, "func", document_function(doc, loop.function));
    json_int(json, "file", document_path(doc, NEW, loop.at.file));
    json_int(json, "line", loop.at.line);
    if (doc->options->code) {
        struct loop_arithmetic work =
            loop_arithmetic(m->events[MIX_FLOPS], &loop, doc->options->code);
        json_string(json, "kinds", loop_arithmetic_text(&doc->arena, &work));
    }
    write_figures(json, mix_of_loop(m, id));
}

static void write_symbol(struct document *doc, struct json *json, const struct mix_view *m,
                         uint32_t function) {
    json_int(json, "func", document_function(doc, function));
    json_int(json, "file", 0);
    json_int(json, "line", 0);
    write_figures(json, mix_of_function(m, function));
}

void mix_write(struct document *doc, struct view *v, size_t scope) {
    struct mix_view m = mix_view_open(v);
    struct chunk chunk;
    struct json *json = &chunk.json;
    chunk_begin(&chunk);
    for (int are_loops = 0; are_loops < 2; are_loops++) {
        index_list rows = (are_loops ? mix_loops : mix_functions)(&m, LEAST_SHARE, MOST_POINTS);
        json_begin_array(json, are_loops ? "loops" : "functions");
        for (size_t i = 0; i < rows.count; i++) {
            json_begin_object(json, NULL);
            (are_loops ? write_loop : write_symbol)(doc, json, &m, rows.items[i]);
            json_end_object(json);
        }
        json_end_array(json);
        VEC_FREE(&rows);
    }
    chunk_end(&chunk, doc->out, "mix-%zu", scope);
    mix_view_close(&m);
}
