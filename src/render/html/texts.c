/* Writes the text of the most wanted source files: all of a short file, and of a long one the lines
 * around those that are wanted. */
#include "render/html/document.h"

enum {
    MOST_BYTES = 6 << 20,
    MOST_FILES = 400,
    SHORT_FILE_LINES = 1500,
    CONTEXT_LINES = 12,
    LONGEST_LINE = 500,
};

/* Returns the bytes of text that it wrote. */
static size_t write_line(struct json *json, const struct source *source, uint32_t line) {
    struct buffer text = {0};
    source_append_line(&text, source, line);
    if (text.count > LONGEST_LINE) {
        for (text.count = LONGEST_LINE; text.count && (text.items[text.count] & 0xc0) == 0x80;)
            text.count--; /* to the start of a character */
        buffer_puts(&text, "…");
    }
    size_t bytes = text.count;
    json_string(json, NULL, buffer_text(&text));
    buffer_free(&text);
    return bytes;
}

static void note_source(struct document *doc, const struct source *source) {
    for (size_t i = 0; i < doc->contents.sources.count; i++)
        if (strcmp(doc->contents.sources.items[i], source->path) == 0)
            return;
    VEC_PUSH(&doc->contents.sources, source->path);
}

void texts_write_line(struct document *doc, struct json *json, enum side side,
                      struct source_line at) {
    const struct source *source = doc->options->with_source && at.line
                                      ? sources_find(&doc->subject->sources[side], at.file)
                                      : NULL;
    if (!source || !source->path || source->is_newer) {
        json_null(json, NULL);
        return;
    }
    note_source(doc, source);
    write_line(json, source, at.line);
}

static const struct wanted_line *wanted_line(const struct document *doc, uint32_t row) {
    return table_key(&doc->wanted_lines, row);
}

/* `rows` are the file's wanted lines. Returns the bytes of text that it wrote. */
static size_t write_file(struct document *doc, const struct source *source, uint32_t path,
                         const uint32_t *rows, size_t count) {
    size_t line_count = source->lines.count, bytes = 0;
    bool *is_near = xcalloc(line_count, sizeof *is_near);
    for (size_t i = 0; i < count; i++) {
        size_t line = wanted_line(doc, rows[i])->line;
        for (size_t at = line - MIN(line, CONTEXT_LINES);
             at < MIN(line_count, line + CONTEXT_LINES);)
            is_near[at++] = true;
    }
    struct chunk chunk;
    chunk_begin(&chunk);
    json_bool(&chunk.json, "stale", source->is_newer);
    json_begin_array(&chunk.json, "lines");
    for (uint32_t i = 0; i < line_count; i++)
        if (is_near[i] || line_count <= SHORT_FILE_LINES)
            bytes += write_line(&chunk.json, source, i + 1);
        else
            json_null(&chunk.json, NULL);
    json_end_array(&chunk.json);
    chunk_end(&chunk, doc->out, "source-%u", path);
    VEC_PUSH(&doc->embedded_paths, path);
    note_source(doc, source);
    free(is_near);
    return bytes;
}

static bool has_my_line(const struct document *doc, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (*table_values(&doc->wanted_lines, rows[i]))
            return true;
    return false;
}

void texts_write(struct document *doc) {
    const struct table *wanted = &doc->wanted_lines;
    struct sources *sources = &doc->subject->sources[NEW];
    struct buckets by_file =
        buckets_of_table(&doc->arena, wanted, offsetof(struct wanted_line, file),
                         sources->profile->strings.texts.count);
    size_t bytes = 0;
    for (uint32_t row = 0; row < wanted->count; row++) {
        str_id file = {wanted_line(doc, row)->file};
        const uint32_t *rows = buckets_items(&by_file, file.index);
        size_t count = buckets_size(&by_file, file.index);
        if (rows[0] != row || bytes >= MOST_BYTES || doc->embedded_paths.count >= MOST_FILES)
            continue;
        const struct source *source = sources_find(sources, file);
        if (source->path)
            bytes += write_file(doc, source, document_path(doc, NEW, file), rows, count);
        else /* few people have the C library's sources, or miss them */
            doc->contents.missing_sources += has_my_line(doc, rows, count);
    }
}
