/* Compilers record a header by the path that it was included with, so one file has many. */
#include "analysis/graph/internal.h"

#include "base/buffer.h"

/* Leaves out `.` and `folder/..`. The result only tells paths apart, and is never opened. */
static void simplify(struct buffer *out, const char *path) {
    size_t folders = 0;
    out->count = 0;
    buffer_puts(out, *path == '/' ? "/" : "");
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        bool is_parent = length == 2 && memcmp(path, "..", 2) == 0;
        if (is_parent && folders) {
            folders--;
            for (out->count--; out->count && out->items[out->count - 1] != '/';)
                out->count--;
        } else if (length != 1 || *path != '.') {
            folders += !is_parent;
            buffer_append(out, path, length);
            buffer_puts(out, "/");
        }
    }
}

void files_match(struct analysis *a) {
    const struct profile *p = a->profile;
    size_t count = p->strings.texts.count;
    struct strings simple;
    struct buffer path = {0};
    strings_init(&simple);
    uint32_t *kinds = xcalloc(count, sizeof *kinds); /* by str_id: in `simple`; 0 for no path */
    str_id *shortest = xcalloc(count + 1, sizeof *shortest); /* by kind */
    for (str_id id = {0}; id.index < count; id.index++) {
        const char *text = profile_text(p, id);
        if (!strchr(text, '/'))
            continue;
        simplify(&path, text);
        kinds[id.index] = strings_intern(&simple, buffer_text(&path), path.count).index;
        str_id *best = &shortest[kinds[id.index]];
        if (!best->index || strlen(text) < strlen(profile_text(p, *best)))
            *best = id;
    }
    a->same_file = arena_alloc(&a->arena, count, sizeof *a->same_file);
    for (uint32_t id = 0; id < count; id++)
        a->same_file[id] = kinds[id] ? shortest[kinds[id]] : (str_id){id};
    free(shortest);
    free(kinds);
    buffer_free(&path);
    strings_free(&simple);
}
