/* The page's numbers for functions, files and lines. */
#include "render/html/document.h"

uint32_t document_function(struct document *doc, uint32_t function) {
    if (function == NO_FUNCTION)
        return 0;
    doc->is_named[function] = true;
    return FIRST_FUNCTION + function;
}

uint32_t document_path(struct document *doc, enum side side, str_id file) {
    if (!file.index)
        return 0;
    uint32_t *path = &doc->path_of_file[side][file.index];
    if (!*path)
        *path = strings_intern(&doc->paths, subject_text(doc->subject, side, file), SIZE_MAX).index;
    return *path;
}

void document_put_line(struct document *doc, struct columns *table, enum side side,
                       struct source_line at) {
    columns_put(table, "file", document_path(doc, side, at.file));
    columns_put(table, "line", at.line);
}

void document_want_line(struct document *doc, uint32_t function, struct source_line at) {
    if (!at.line || !at.file.index || !doc->options->with_source)
        return;
    uint32_t row = table_intern(&doc->wanted_lines, &(struct wanted_line){at.file.index, at.line});
    *table_values(&doc->wanted_lines, row) |= doc->subject->functions.items[function].is_mine;
}

int64_t costs_rank(const struct costs *in) {
    int64_t rank = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        rank = MAX(rank, llabs(MAX(in[side].self.value, -INT64_MAX)));
        rank = MAX(rank, llabs(MAX(in[side].inclusive.value, -INT64_MAX)));
    }
    return rank;
}
