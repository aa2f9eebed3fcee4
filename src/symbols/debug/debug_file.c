/* Finds the files that hold a binary's symbols and DWARF. */
#include "base/io/cursor.h"
#include "base/text.h"
#include "symbols/debug/debuginfod.h"
#include "symbols/internal.h"

#include <lzma.h>
#include <string.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_MINI_DEBUG_SIZE = 256 << 20 };

struct debug_search {
    /* What proves that a candidate is the right file: the build id if there is one, else the CRC.
     */
    const char *build_id;
    uint32_t crc;
    const char *link; /* the name that the binary gives the file, or NULL */

    struct error trouble; /* a sentence on why there may be no result; or empty */
};

static bool has_dwarf(const struct binary *b) {
    const struct section *info = binary_section(b, ".debug_info");
    info = info ? info : binary_section(b, ".zdebug_info");
    return info && info->bytes;
}

static const char *rest_in_hex(struct cursor *c, struct arena *arena) {
    char *hex = arena_alloc(arena, 2 * cursor_left(c) + 1, 1);
    for (char *at = hex; !c->failed && cursor_left(c); at += 2)
        snprintf(at, 3, "%02x", (uint8_t)cursor_uint(c, 1));
    return hex;
}

static bool open_section(const struct binary *b, const char *name, struct cursor *c) {
    const struct section *section = binary_section(b, name);
    if (!section || !section->bytes)
        return false;
    *c = (struct cursor){section->bytes, section->size, .big_endian = b->info.big_endian};
    return true;
}

/* DWARF 5's link to the file that dwz shares, which has the same section with the same checksum and
 * no name. Returns the name, or NULL. */
static const char *read_supplement(const struct binary *b, struct arena *arena, const char **id) {
    struct cursor c;
    if (!open_section(b, ".debug_sup", &c))
        return NULL;
    cursor_take(&c, 3); /* the version, and whether this is the shared file */
    const char *name = cursor_string(&c);
    cursor_varint(&c);
    *id = rest_in_hex(&c, arena);
    return name;
}

static bool is_wanted(const struct binary *b, const struct debug_search *search) {
    struct arena arena = {0};
    const char *id = b->info.build_id, *checksum, *link = read_supplement(b, &arena, &checksum);
    id = link && !*link ? checksum : id;
    bool is_same = *search->build_id && *id ? strcmp(search->build_id, id) == 0
                                            : crc32_z(0, b->bytes, b->size) == search->crc;
    arena_free(&arena);
    return is_same;
}

static struct binary *keep_if_wanted(struct binary *b, struct debug_search *search) {
    if (b && (has_dwarf(b) || binary_section(b, ".symtab") || binary_section(b, ".debug_str"))) {
        if (is_wanted(b, search))
            return b;
        error_set_cause(
            &search->trouble,
            "The debug file %s is of another build, so its names and lines are not used.",
            b->info.path);
    }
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

void binary_list_places(const struct binary *b, const char *name, struct arena *arena,
                        path_list *paths) {
    path_list folders = debug_folders(arena);
    const char *home = *name == '/' ? "" : real_folder(arena, b->info.path);
    if (strcmp(name, text_base_name(b->info.path)) != 0)
        VEC_PUSH(paths, arena_printf(arena, "%s%s", home, name));
    VEC_PUSH(paths, arena_printf(arena, "%s.debug/%s", home, name));
    for (size_t i = 0; i < folders.count; i++) {
        VEC_PUSH(paths, arena_printf(arena, "%s%s%s", folders.items[i], home, name));
        VEC_PUSH(paths, arena_printf(arena, "%s/%s", folders.items[i], text_base_name(name)));
    }
    VEC_FREE(&folders);
}

static struct binary *ask_debuginfod(struct debug_search *search) {
    char *path;
    struct error why;
    int fd = debuginfod_fetch(search->build_id, &path, &why);
    if (*why.cause && !*search->trouble.cause)
        search->trouble = why;
    struct binary *found = fd >= 0 ? binary_open_fd(fd, path, &why) : NULL;
    free(path);
    return keep_if_wanted(found, search);
}

/* Looks by build id, then by the link, then asks debuginfod. */
static struct binary *find(const struct binary *b, struct debug_search *search) {
    struct arena arena = {0};
    path_list folders = debug_folders(&arena), paths = {0};
    const char *id = search->build_id;
    for (size_t i = 0; i < folders.count && *id; i++)
        VEC_PUSH(&paths,
                 arena_printf(&arena, "%s/.build-id/%.2s/%s.debug", folders.items[i], id, id + 2));
    if (search->link)
        binary_list_places(b, search->link, &arena, &paths);
    struct binary *found = NULL;
    struct error ignored;
    for (size_t i = 0; i < paths.count && !found; i++)
        found = keep_if_wanted(binary_open(paths.items[i], &ignored), search);
    VEC_FREE(&folders);
    VEC_FREE(&paths);
    arena_free(&arena);
    return found ? found : ask_debuginfod(search);
}

static bool unpack_xz(struct cursor packed, struct buffer *out) {
    lzma_stream xz = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&xz, MAX_MINI_DEBUG_SIZE, 0);
    while (status == LZMA_OK && out->count < MAX_MINI_DEBUG_SIZE) {
        VEC_RESERVE(out, out->count + packed.size + 1);
        xz.next_out = (uint8_t *)out->items + out->count;
        xz.avail_out = out->capacity - out->count;
        status = lzma_code(&xz, LZMA_FINISH);
        out->count = xz.total_out;
    }
    lzma_end(&xz);
    return status == LZMA_STREAM_END;
}

/* Fedora and its kin keep the symbols that are not exported in an ELF file within the binary. */
static struct binary *open_mini_debug_info(struct binary *b) {
    struct cursor packed;
    if (!open_section(b, ".gnu_debugdata", &packed))
        return NULL;
    struct buffer image = {0};
    struct error ignored;
    struct binary *mini = unpack_xz(packed, &image)
                              ? binary_open_image(image.items, image.count, b->info.path, &ignored)
                              : NULL;
    buffer_free(&image);
    if (!mini)
        binary_warn(b, "The symbols in the .gnu_debugdata section of %s are damaged, and not used.",
                    b->info.path);
    b->debug_is_mini = mini != NULL;
    return mini;
}

struct binary *binary_debug_file(struct binary *b) {
    if (b->debug_was_sought || has_dwarf(b))
        return b->debug;
    b->debug_was_sought = true;
    struct debug_search search = {.build_id = b->info.build_id};
    struct cursor c;
    if (open_section(b, ".gnu_debuglink", &c)) {
        search.link = cursor_string(&c);
        cursor_take(&c, -c.pos % 4);
        search.crc = (uint32_t)cursor_uint(&c, 4);
    }
    b->debug = find(b, &search);
    if (!b->debug && *search.trouble.cause)
        binary_warn(b, "%s", search.trouble.cause);
    if (!b->debug)
        b->debug = open_mini_debug_info(b);
    return b->debug;
}

struct binary *binary_dwarf_file(struct binary *b) {
    if (has_dwarf(b))
        return b;
    return binary_debug_file(b) && has_dwarf(b->debug) ? b->debug : NULL;
}

struct binary *binary_open_alt_file(const struct binary *b, const char **name) {
    struct arena arena = {0};
    struct debug_search search = {0};
    struct cursor c;
    if (open_section(b, ".gnu_debugaltlink", &c)) {
        search.link = cursor_string(&c);
        search.build_id = rest_in_hex(&c, &arena);
    } else {
        search.link = read_supplement(b, &arena, &search.build_id);
    }
    *name = search.link && *search.link ? search.link : NULL;
    struct binary *found = *name ? find(b, &search) : NULL;
    arena_free(&arena);
    return found;
}

bool binary_is_stripped(struct binary *b) {
    return !binary_section(b, ".symtab") &&
           !(binary_debug_file(b) && binary_section(b->debug, ".symtab"));
}
