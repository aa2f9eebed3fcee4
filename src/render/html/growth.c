/* The rows that the page plots against the size of the input. */
#include "render/json/growth.h"

#include "render/html/document.h"

enum { MOST_CURVES = 8 };

void growth_write(struct document *doc) {
    const struct growth *g = doc->options->growth;
    const index_list *rows = doc->options->growth_rows;
    struct chunk chunk;
    struct json *json = &chunk.json;
    chunk_begin(&chunk);
    json_growth_header(json, g);
    json_int(json, "left_out", (int64_t)(rows->count - MIN(rows->count, MOST_CURVES)));
    json_begin_array(json, "functions");
    for (size_t i = 0; i < MIN(rows->count, MOST_CURVES); i++) {
        const struct growth_row *row = &g->rows.items[rows->items[i]];
        struct source_line at = growth_line(g, row);
        document_want_line(doc, row->function, at);
        json_begin_object(json, NULL);
        json_int(json, "func", document_function(doc, row->function));
        json_int(json, "file", document_path(doc, NEW, at.file));
        json_int(json, "line", at.line);
        json_growth_figures(json, g, row);
        json_end_object(json);
    }
    json_end_array(json);
    chunk_end(&chunk, doc->out, "growth");
}
