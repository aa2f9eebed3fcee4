/* The page's numbers for files and lines. In a comparison they are the new profile's. */
#include "analysis/diff/lines.h"
#include "render/html/document.h"

uint32_t document_path(struct document *doc, str_id file) {
    uint32_t *path = &doc->path_of_file[file.index];
    const char *text = profile_text(doc->sides[SIDE_NOW].profile, file);
    if (!*path)
        *path = strings_intern(&doc->paths, text, SIZE_MAX).index;
    return *path;
}

static uint64_t hash_text(void *document, enum side side, str_id file, uint32_t line) {
    const struct html_options *options = ((struct document *)document)->options;
    const struct view *view = side == NEW ? options->now.view : options->old.view;
    return sources_hash_line(view->sources, file, line, side == NEW);
}

void document_pair_lines(struct document *doc) {
    struct diff_lines lines = {&doc->diff, hash_text, .state = doc};
    diff_lines_build(&lines);
    for (uint32_t function = 0; function < doc->diff.functions.count; function++) {
        diff_line_list pairs = diff_lines_of(&lines, function);
        for (size_t i = 0; i < pairs.count; i++) {
            const struct line_side *old = &pairs.items[i].in[OLD], *now = &pairs.items[i].in[NEW];
            if (!old->is_there || !now->is_there)
                continue;
            struct row_key key = {FIRST_REAL_FUNC + function, old->file.index, old->line, 0};
            uint32_t row = table_intern(&doc->old_lines, &key);
            table_values(&doc->old_lines, row)[0] = document_path(doc, now->file);
            table_values(&doc->old_lines, row)[1] = now->line;
        }
        VEC_FREE(&pairs);
    }
    diff_lines_free(&lines);
}

struct row_key document_place(struct document *doc, size_t side, uint32_t func, str_id file,
                              uint32_t line) {
    uint32_t row;
    if (!line)
        return (struct row_key){func, PATH_UNKNOWN, 0, 0};
    if (side == SIDE_NOW)
        return (struct row_key){func, document_path(doc, file), line, 0};
    if (!table_find(&doc->old_lines, &(struct row_key){func, file.index, line, 0}, &row))
        return (struct row_key){func, PATH_GONE_LINES, 0, 0};
    const int64_t *partner = table_values(&doc->old_lines, row);
    return (struct row_key){func, (uint32_t)partner[0], (uint32_t)partner[1], 0};
}
