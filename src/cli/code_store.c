#include "cli/code_store.h"

#include "formats/binary_check.h"

#include <sys/stat.h>

struct opened_object {
    struct binary *binary;
    const char *why; /* there is none */
};

struct code_store {
    struct reading *r;
    struct opened_object *objects; /* by object_id */
};

/* Returns why the file's code is not the code that ran, or NULL. */
static const char *check_binary(struct reading *r, object_id id, struct binary *b) {
    const struct object *object = profile_object(&r->profiles[NEW], id);
    const struct binary_info *info = binary_info(b);
    const char *build_id = profile_text(&r->profiles[NEW], object->build_id);
    struct stat status;
    if (!can_disassemble(info->machine))
        return "is for a processor whose code arcprof cannot read";
    if (*build_id)
        return strcmp(build_id, info->build_id) == 0 ? NULL : "is not the build that was profiled";
    if (!binary_fits_profile(b, &r->profiles[NEW], id))
        return "has other functions than the build that was profiled";
    bool is_newer = r->subject.sources[NEW].made && stat(info->path, &status) == 0 &&
                    status.st_mtime > r->subject.sources[NEW].made;
    return is_newer ? "is newer than the profile" : NULL;
}

static struct opened_object open_object(struct reading *r, object_id id) {
    const struct object *object = profile_object(&r->profiles[NEW], id);
    const char *name = profile_text(&r->profiles[NEW], object->path);
    const char *path = sources_locate(&r->subject.sources[NEW], name);
    struct error err;
    struct binary *binary = path ? binary_open(path, &err) : NULL;
    const char *fault = !path     ? "was not found (--source-path and --prefix-map find it too)"
                        : !binary ? "cannot be read as an ELF file"
                                  : check_binary(r, id, binary);
    if (!fault)
        return (struct opened_object){binary, NULL};
    binary_close(binary);
    return (struct opened_object){NULL,
                                  arena_printf(&r->arena, "%s %s, so only the counts are shown.",
                                               *name ? name : "the code", fault)};
}

static const uint8_t *read_code(void *context, object_id id, uint64_t address, size_t *size,
                                const char **why) {
    struct code_store *store = context;
    struct opened_object *object = &store->objects[id.index];
    if (!object->binary && !object->why)
        *object = open_object(store->r, id);
    *why = object->why;
    return object->binary ? binary_bytes(object->binary, address, size) : NULL;
}

struct machine_code code_store_open(struct reading *r, bool is_intel) {
    struct code_store *store = arena_alloc(&r->arena, 1, sizeof *store);
    store->r = r;
    store->objects = arena_alloc(&r->arena, r->profiles[NEW].objects.count, sizeof *store->objects);
    return (struct machine_code){read_code, store, is_intel};
}

void code_store_close(struct machine_code *code) {
    struct code_store *store = code->context;
    for (size_t i = 0; i < store->r->profiles[NEW].objects.count; i++)
        binary_close(store->objects[i].binary);
}
