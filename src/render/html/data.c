/* Writes costs by datum and shared cache lines, for one scope. */
#include "render/html/document.h"
#include "views/data/sharing.h"

enum { DATA_ROWS = 2000, SHARED_ROWS = 400, USES_OF_A_ROW = 64, FEWEST_ROWS = 20 };

static void write_line(struct document *doc, struct json *json, const char *key,
                       const struct code_line *line) {
    if (!line->name)
        return;
    json_begin_object(json, key);
    json_string(json, "name", line->name);
    json_int(json, "func", document_function(doc, line->function));
    json_int(json, "file", document_path(doc, NEW, line->at.file));
    json_int(json, "line", line->at.line);
    json_end_object(json);
    if (line->function != NO_FUNCTION && line->at.line)
        document_want_line(doc, line->function, line->at);
}

static void write_data(struct document *doc, struct json *json, struct view *v, size_t most) {
    struct data_table table = view_data(v, SORT_SELF, 0, most);
    json_begin_object(json, "data");
    json_string(json, "rankedBy", table.ranked_by);
    json_string(json, "caveat", table.caveat);
    json_int(json, "others", (int64_t)table.other_count);
    json_double(json, "otherPercent", table.other_percent);
    json_begin_array(json, "rows");
    for (const struct datum_row *row = table.rows.items; row < table.rows.items + table.rows.count;
         row++) {
        json_begin_object(json, NULL);
        json_string(json, "name", row->name);
        json_string(json, "kind", row->kind);
        json_string(json, "callers", view_datum_callers(v, row->id));
        json_double(json, "percent", row->percent);
        json_begin_object(json, "self");
        for (int event = 0; event < DATA_EVENTS; event++)
            json_int(json, data_event_names[event], row->self[event]);
        json_end_object(json);
        write_line(doc, json, "madeAt", &row->made_at);
        write_line(doc, json, "missedAt", &row->missed_at);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    VEC_FREE(&table.rows);
}

static void write_use(struct document *doc, struct json *json, const struct shared_use *use) {
    json_begin_object(json, NULL);
    json_int(json, "moves", use->moves);
    json_int(json, "thread", use->thread);
    json_bool(json, "writes", use->is_write);
    json_string(json, "datum", use->datum);
    json_string(json, "offset", use->offset_text);
    json_int(json, "size", use->size);
    json_int(json, "byte", use->byte);
    write_line(doc, json, "at", &use->line);
    json_end_object(json);
}

static void write_sharing(struct document *doc, struct json *json, struct view *v, size_t most) {
    struct sharing_table table = view_sharing(v, 0, most);
    json_begin_object(json, "sharing");
    json_string(json, "caveat", SHARING_CAVEAT);
    json_string(json, "remark", table.remark);
    json_int(json, "others", (int64_t)table.other_count);
    json_double(json, "otherPercent", table.other_percent);
    json_begin_array(json, "rows");
    for (const struct shared_row *row = table.rows.items; row < table.rows.items + table.rows.count;
         row++) {
        json_begin_object(json, NULL);
        json_string(json, "name", row->name);
        json_string(json, "text", shared_row_text(row, &table.arena));
        json_int(json, "useCount", (int64_t)row->use_count);
        json_begin_array(json, "uses");
        for (size_t i = 0; i < MIN(row->use_count, USES_OF_A_ROW); i++)
            write_use(doc, json, &row->uses[i]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    sharing_table_free(&table);
}

static void write_lines_data(struct document *doc, struct json *json, struct view *v) {
    size_t count;
    const struct line_datum *all = view_lines_data(v, &count);
    struct arena arena = {0};
    json_begin_object(json, "lineData");
    for (size_t i = 0; i < count; i++) {
        const struct line_datum *row = &all[i];
        if (i && row->at.line == row[-1].at.line && row->at.file.index == row[-1].at.file.index)
            continue;
        const char *text = view_line_data_text(v, row->at, TELLING_MISSES, &arena);
        if (text)
            json_string(
                json,
                arena_printf(&arena, "%u:%u", document_path(doc, NEW, row->at.file), row->at.line),
                text);
    }
    json_end_object(json);
    arena_free(&arena);
}

void data_write(struct document *doc, struct view *v, size_t scope) {
    if (!subject_has_data(doc->subject) && !subject_has_sharing(doc->subject))
        return;
    size_t sharers = scope ? doc->scopes.count - 1 : 1;
    struct chunk chunk;
    chunk_begin(&chunk);
    if (subject_has_data(doc->subject))
        write_data(doc, &chunk.json, v, MAX(DATA_ROWS / sharers, FEWEST_ROWS));
    if (subject_has_sharing(doc->subject))
        write_sharing(doc, &chunk.json, v, MAX(SHARED_ROWS / sharers, FEWEST_ROWS));
    write_lines_data(doc, &chunk.json, v);
    chunk_end(&chunk, doc->out, "data-%zu", scope);
}
