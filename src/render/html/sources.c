/* Embeds the source of the costliest files: all of a short file, and of a long one the lines
 * around those that have a cost. */
#include "base/buckets.h"
#include "base/heap.h"
#include "render/html/chunk.h"
#include "render/html/document.h"

enum {
    MOST_BYTES = 6 << 20,
    MOST_FILES = 400,
    SHORT_FILE_LINES = 1500,
    CONTEXT_LINES = 12,
    LONGEST_LINE = 500,
    LEAST_SHARE = 10000, /* billionths: a file with no line of 0.001% is left out */
};

static bool *lines_to_embed(const struct document *doc, const struct buckets *by_path,
                            uint32_t path, size_t line_count) {
    bool *embedded = xcalloc(line_count, sizeof *embedded);
    memset(embedded, line_count <= SHORT_FILE_LINES, line_count);
    for (uint32_t i = by_path->first[path]; i < by_path->first[path + 1]; i++) {
        const struct wanted_line *wanted = table_key(&doc->wanted_lines, by_path->order[i]);
        size_t end = MIN(line_count, (size_t)wanted->line + CONTEXT_LINES);
        for (size_t line = wanted->line - MIN(wanted->line, CONTEXT_LINES); line < end; line++)
            embedded[line] = true;
    }
    return embedded;
}

/* Returns the bytes of text that it wrote. */
static size_t write_source(struct document *doc, const struct buckets *by_path, uint32_t path,
                           const struct source *source) {
    bool *embedded = lines_to_embed(doc, by_path, path, source->lines.count);
    struct chunk chunk;
    struct buffer line = {0};
    size_t bytes = 0;
    chunk_begin(&chunk);
    json_bool(&chunk.json, "stale", source->is_newer);
    json_begin_array(&chunk.json, "lines");
    for (size_t i = 0; i < source->lines.count; i++) {
        line.count = 0;
        if (embedded[i]) {
            source_append_line(&line, source, (uint32_t)i + 1);
            if (line.count > LONGEST_LINE) {
                for (line.count = LONGEST_LINE;
                     line.count && (line.items[line.count] & 0xc0) == 0x80;)
                    line.count--; /* to the start of a character */
                buffer_puts(&line, "…");
            }
        }
        bytes += line.count;
        json_string(&chunk.json, NULL, embedded[i] ? buffer_text(&line) : NULL);
    }
    json_end_array(&chunk.json);
    chunk_end(&chunk, doc->out, "source-%u", path);
    buffer_free(&line);
    free(embedded);
    return bytes;
}

/* By path: the new profile's name for it, or 0. */
static str_id *files_by_path(struct document *doc) {
    const struct page_side *side = &doc->sides[SIDE_NOW];
    str_id *files = arena_alloc(&doc->arena, doc->paths.texts.count, sizeof *files);
    for (uint32_t file = 0; file < side->profile->strings.texts.count; file++)
        files[doc->path_of_file[file]].index = file;
    return files;
}

/* By path: whether one of the user's functions is in that file. */
static bool *find_my_paths(struct document *doc) {
    const struct page_side *side = &doc->sides[SIDE_NOW];
    bool *is_mine = arena_alloc(&doc->arena, doc->paths.texts.count, sizeof *is_mine);
    for (size_t i = 0; i < side->whole->nodes.count; i++) {
        const struct node *node = &side->whole->nodes.items[i];
        if (ownership_covers(doc->options->now.view->ownership, node->file, node->object))
            is_mine[doc->path_of_file[profile_func(side->profile, node->func)->file.index]] = true;
    }
    return is_mine;
}

void sources_write(struct document *doc) {
    const struct table *wanted = &doc->wanted_lines;
    size_t path_count = doc->paths.texts.count;
    struct buckets by_path = buckets_make(&doc->arena, (const uint32_t *)wanted->keys,
                                          sizeof(struct wanted_line), wanted->count, path_count);
    struct heap costliest = {0};
    for (uint32_t path = FIRST_REAL_PATH; path < path_count; path++) {
        int64_t share = 0;
        for (uint32_t i = by_path.first[path]; i < by_path.first[path + 1]; i++)
            share = MAX(share, *table_values(wanted, by_path.order[i]));
        if (share >= LEAST_SHARE)
            heap_push(&costliest, share, path);
    }
    const str_id *files = files_by_path(doc);
    const bool *is_mine = find_my_paths(doc);
    struct html_contents *contents = doc->contents;
    for (size_t bytes = 0;
         costliest.count && bytes < MOST_BYTES && contents->sources.count < MOST_FILES;) {
        uint32_t path = heap_pop(&costliest).item;
        const struct source *source =
            files[path].index ? sources_find(doc->options->now.view->sources, files[path]) : NULL;
        if (!source || !source->path) {
            /* Few people have the C library's sources, or miss them. */
            contents->missing_sources += source && is_mine[path];
            continue;
        }
        bytes += write_source(doc, &by_path, path, source);
        VEC_PUSH(&doc->embedded_paths, path);
        VEC_PUSH(&contents->sources, xstrdup(source->path));
    }
    VEC_FREE(&costliest);
}
