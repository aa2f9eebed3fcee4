#include "views/source/sources.h"

#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

void sources_init(struct sources *sources, const struct profile *p,
                  const struct source_options *options) {
    *sources =
        (struct sources){.profile = p, .options = *options, .known = table_make(sizeof(str_id), 0)};
    char *here = getcwd(NULL, 0);
    sources->working_folder = here ? arena_strdup(&sources->arena, here) : NULL;
    free(here);
    const char *date = profile_fact(p, "date");
    struct stat status;
    if (date)
        sources->made = (time_t)strtoll(date, NULL, 10);
    else if (options->profile_path && stat(options->profile_path, &status) == 0)
        sources->made = status.st_mtime;
}

void sources_free(struct sources *sources) {
    for (size_t i = 0; i < sources->files.count; i++)
        VEC_FREE(&sources->files.items[i]->lines);
    VEC_FREE(&sources->files);
    table_free(&sources->known);
    arena_free(&sources->arena);
}

/* Only regular files count: a profile may name a pipe or a device, which would never end. */
static const char *try_path(struct sources *sources, const char *folder, size_t length,
                            const char *name) {
    char *path = xasprintf("%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    struct stat status;
    bool is_there = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const char *found = is_there ? arena_strdup(&sources->arena, path) : NULL;
    free(path);
    return found;
}

static const char *apply_maps(struct sources *sources, const char *name) {
    for (size_t i = 0; i < sources->options.map_count; i++) {
        const char *map = sources->options.maps[i];
        size_t length = strcspn(map, "=");
        if (!map[length] || strncmp(name, map, length) != 0)
            continue;
        const char *to = map + length + 1, *rest = name + length;
        bool ends_in_slash = length && name[length - 1] == '/';
        if (length && *rest && *rest != '/' && !ends_in_slash)
            continue;
        rest += strspn(rest, "/");
        return arena_printf(&sources->arena, "%s%s%s", to,
                            *to && *rest && !text_ends_with(to, "/") ? "/" : "", rest);
    }
    return name;
}

static const char *try_relative(struct sources *sources, const char *name) {
    const char *directory = profile_fact(sources->profile, "directory");
    const char *beside = sources->options.profile_path;
    const char *found = directory ? try_path(sources, directory, strlen(directory), name) : NULL;
    if (!found)
        found = try_path(sources, "", 0, name);
    if (!found && beside && text_base_name(beside) > beside)
        found = try_path(sources, beside, (size_t)(text_base_name(beside) - beside - 1), name);
    return found;
}

const char *sources_locate(struct sources *sources, const char *name) {
    enum { LONGEST_PATH = 4096 };
    const char *mapped = apply_maps(sources, name);
    if (!*mapped || strlen(mapped) > LONGEST_PATH)
        return NULL;
    const char *found = *mapped == '/' || mapped != name ? try_path(sources, "", 0, mapped)
                                                         : try_relative(sources, mapped);
    for (const char *end = mapped; !found && *end; end += strcspn(end, "/\\")) {
        end += strspn(end, "/\\");
        for (size_t i = 0; !found && i < sources->options.folder_count; i++) {
            const char *folder = sources->options.folders[i];
            found = try_path(sources, folder, strlen(folder), end);
        }
    }
    return found;
}

static void split_lines(struct source *source, char *text, size_t size) {
    char *end = text + size;
    text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    while (text < end) {
        char *stop = memchr(text, '\n', (size_t)(end - text));
        stop = stop ? stop : end;
        VEC_PUSH(&source->lines, text);
        *stop = '\0';
        if (stop > text && stop[-1] == '\r')
            stop[-1] = '\0';
        text = stop + 1;
    }
}

/* Times are in seconds. A file that a later profile names too may well have been edited in the very
 * second in which this one was made. */
static bool is_newer(const struct sources *sources, const char *name, time_t changed) {
    if (!sources->made || changed != sources->made || !sources->successor)
        return sources->made && changed > sources->made;
    const struct strings *later = &sources->successor->profile->strings;
    for (uint32_t i = 0; i < later->texts.count; i++)
        if (strcmp(strings_text(later, (str_id){i}), name) == 0)
            return true;
    return false;
}

static void read_source(struct sources *sources, struct source *source, const char *name,
                        const char *path) {
    FILE *in = fopen(path, "re");
    struct stat status;
    if (!in)
        return;
    if (fstat(fileno(in), &status) == 0 && status.st_size <= SOURCE_MAX_BYTES) {
        char *text = arena_alloc(&sources->arena, (size_t)status.st_size + 1, 1);
        split_lines(source, text, fread(text, 1, (size_t)status.st_size, in));
        source->path = path;
        source->is_newer = is_newer(sources, name, status.st_mtime);
    }
    fclose(in);
}

const struct source *sources_find(struct sources *sources, str_id file) {
    uint32_t row = table_intern(&sources->known, &file);
    if (row == sources->files.count) {
        struct source *source = arena_alloc(&sources->arena, 1, sizeof *source);
        const char *name = profile_text(sources->profile, file),
                   *path = sources_locate(sources, name);
        if (path)
            read_source(sources, source, name, path);
        VEC_PUSH(&sources->files, source);
    }
    return sources->files.items[row];
}

void source_append_line(struct buffer *b, const struct source *source, uint32_t line) {
    enum { TAB_WIDTH = 4 };
    if (!line || line > source->lines.count)
        return;
    size_t start = b->count;
    for (const char *at = source->lines.items[line - 1]; *at; at++) {
        if (*at == '\t')
            buffer_append(b, "    ", TAB_WIDTH - (b->count - start) % TAB_WIDTH);
        else
            buffer_append(b, at, 1);
    }
    while (b->count > start && b->items[b->count - 1] == ' ')
        b->count--;
}

uint64_t sources_hash_line(struct sources *sources, str_id file, uint32_t line, bool may_be_newer) {
    const struct source *source = sources_find(sources, file);
    if (!line || line > source->lines.count || (source->is_newer && !may_be_newer))
        return 0;
    const char *text = source->lines.items[line - 1];
    text += strspn(text, " \t");
    return *text ? hash_bytes(text, strlen(text)) | 1 : 0;
}
