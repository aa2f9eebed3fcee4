/* Finds the files that hold a binary's symbols and DWARF. */
#include "base/cursor.h"
#include "base/text.h"
#include "symbols/internal.h"

#include <dlfcn.h>
#include <libdeflate.h>
#include <string.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* What proves that a candidate is the right file: the build id if there is one, else the CRC. */
struct wanted {
    const char *build_id;
    uint32_t crc;
};

typedef VEC(char *) path_list;

static bool has_dwarf(const struct binary *b) {
    const struct section *info = binary_section(b, ".debug_info");
    info = info ? info : binary_section(b, ".zdebug_info");
    return info && info->bytes;
}

static bool is_wanted(const struct binary *b, const struct wanted *wanted) {
    if (!has_dwarf(b) && !binary_section(b, ".symtab") && !binary_section(b, ".debug_str"))
        return false;
    if (*wanted->build_id && *b->info.build_id)
        return strcmp(wanted->build_id, b->info.build_id) == 0;
    return libdeflate_crc32(0, b->bytes, b->size) == wanted->crc;
}

static struct binary *keep_if_wanted(struct binary *b, const struct wanted *wanted) {
    if (b && is_wanted(b, wanted))
        return b;
    binary_close(b);
    return NULL;
}

/* ARCPROF_DEBUG_PATH's folders, then the system's. */
static path_list debug_folders(struct arena *arena) {
    const char *extra = getenv("ARCPROF_DEBUG_PATH");
    char *all = arena_printf(arena, "%s:" SYSTEM_DEBUG_FOLDER, extra ? extra : ""), *rest;
    path_list folders = {0};
    for (char *folder = strtok_r(all, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest))
        VEC_PUSH(&folders, folder);
    return folders;
}

/* The folder of the file itself, not of a link to it, with a slash at the end. */
static char *real_folder(struct arena *arena, const char *path) {
    char *real = realpath(path, NULL);
    const char *full = real ? real : path;
    char *folder = arena_strndup(arena, full, (size_t)(text_base_name(full) - full));
    free(real);
    return folder;
}

/* libdebuginfod brings in libcurl and its TLS, which take longer to load than a short run. */
static struct binary *ask_debuginfod(const char *build_id) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    void *library =
        servers && *servers && *build_id ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    int fd = find(client, build_id, 0, &path);
    end(client);
    struct error ignored;
    struct binary *found = fd >= 0 ? binary_open_fd(fd, path, &ignored) : NULL;
    free(path);
    return found;
}

/* Looks by build id, then for the file `link` (which may be NULL), then asks debuginfod. */
static struct binary *find(const struct binary *b, const char *link, const struct wanted *wanted) {
    struct arena arena = {0};
    path_list folders = debug_folders(&arena), paths = {0};
    const char *id = wanted->build_id;
    for (size_t i = 0; i < folders.count && *id; i++)
        VEC_PUSH(&paths,
                 arena_printf(&arena, "%s/.build-id/%.2s/%s.debug", folders.items[i], id, id + 2));
    if (link) {
        const char *home = *link == '/' ? "" : real_folder(&arena, b->info.path);
        if (strcmp(link, text_base_name(b->info.path)) != 0)
            VEC_PUSH(&paths, arena_printf(&arena, "%s%s", home, link));
        VEC_PUSH(&paths, arena_printf(&arena, "%s.debug/%s", home, link));
        for (size_t i = 0; i < folders.count; i++) {
            VEC_PUSH(&paths, arena_printf(&arena, "%s%s%s", folders.items[i], home, link));
            VEC_PUSH(&paths, arena_printf(&arena, "%s/%s", folders.items[i], text_base_name(link)));
        }
    }
    struct binary *found = NULL;
    struct error ignored;
    for (size_t i = 0; i < paths.count && !found; i++)
        found = keep_if_wanted(binary_open(paths.items[i], &ignored), wanted);
    VEC_FREE(&folders);
    VEC_FREE(&paths);
    arena_free(&arena);
    return found ? found : keep_if_wanted(ask_debuginfod(id), wanted);
}

/* Both kinds of link begin with a file name. Returns it, with `rest` just past it; or NULL. */
static const char *read_link(const struct binary *b, const char *name, struct cursor *rest) {
    const struct section *link = binary_section(b, name);
    if (!link || !link->bytes)
        return NULL;
    *rest = (struct cursor){link->bytes, link->size, .big_endian = b->info.big_endian};
    return cursor_string(rest);
}

struct binary *binary_debug_file(struct binary *b) {
    if (b->debug_was_sought || has_dwarf(b))
        return b->debug;
    b->debug_was_sought = true;
    struct wanted wanted = {.build_id = b->info.build_id};
    struct cursor rest;
    const char *link = read_link(b, ".gnu_debuglink", &rest);
    if (link) {
        cursor_take(&rest, -rest.pos % 4);
        wanted.crc = (uint32_t)cursor_uint(&rest, 4);
    }
    b->debug = find(b, link, &wanted);
    return b->debug;
}

struct binary *binary_dwarf_file(struct binary *b) {
    if (has_dwarf(b))
        return b;
    return binary_debug_file(b) && has_dwarf(b->debug) ? b->debug : NULL;
}

struct binary *binary_open_alt_file(const struct binary *b) {
    struct cursor rest;
    const char *link = read_link(b, ".gnu_debugaltlink", &rest);
    if (!link)
        return NULL;
    struct buffer id = {0};
    while (cursor_left(&rest))
        buffer_printf(&id, "%02x", (unsigned)cursor_uint(&rest, 1));
    struct binary *found = find(b, link, &(struct wanted){.build_id = buffer_text(&id)});
    buffer_free(&id);
    return found;
}

bool binary_is_stripped(struct binary *b) {
    return !binary_section(b, ".symtab") &&
           !(binary_debug_file(b) && binary_section(b->debug, ".symtab"));
}
