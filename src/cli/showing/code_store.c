#include "cli/showing/code_store.h"

#include "formats/binary_check.h"
#include "symbols/lines.h"

#include <sys/stat.h>

struct opened_object {
    struct binary *binary;
    const char *why; /* there is none */
};

struct code_store {
    const struct profile *profile;
    struct sources *sources;
    struct opened_object *objects; /* by object_id */
    uint16_t vector_bytes;
    struct arena arena;
};

/* Returns why the file's code is not the code that ran, or NULL. */
static const char *check_binary(struct code_store *store, object_id id, struct binary *b) {
    const struct object *object = profile_object(store->profile, id);
    const struct binary_info *info = binary_info(b);
    const char *build_id = profile_text(store->profile, object->build_id);
    struct stat status;
    if (!can_disassemble(info->machine))
        return "is for a processor whose code arcprof cannot read";
    if (*build_id)
        return strcmp(build_id, info->build_id) == 0 ? NULL : "is not the build that was profiled";
    if (!binary_fits_profile(b, store->profile, id))
        return "has other functions than the build that was profiled";
    bool is_newer = store->sources->made && stat(info->path, &status) == 0 &&
                    status.st_mtime > store->sources->made;
    return is_newer ? "is newer than the profile" : NULL;
}

static struct opened_object open_object(struct code_store *store, object_id id) {
    const struct object *object = profile_object(store->profile, id);
    const char *name = profile_text(store->profile, object->path);
    const char *path = sources_locate(store->sources, name);
    struct error err;
    struct binary *binary = path ? binary_open(path, &err) : NULL;
    const char *fault = !path     ? "was not found (--source-path and --prefix-map find it too)"
                        : !binary ? "cannot be read as an ELF file"
                                  : check_binary(store, id, binary);
    if (!fault)
        return (struct opened_object){binary, NULL};
    binary_close(binary);
    return (struct opened_object){NULL, arena_printf(&store->arena,
                                                     "%s %s, so only the counts are shown.",
                                                     *name ? name : "the code", fault)};
}

static const struct opened_object *object_of(struct code_store *store, object_id id) {
    struct opened_object *object = &store->objects[id.index];
    if (!object->binary && !object->why)
        *object = open_object(store, id);
    return object;
}

static struct code_bytes read_code(void *context, object_id id, uint64_t address) {
    const struct opened_object *object = object_of(context, id);
    struct code_bytes code = {.address = address,
                              .vector_bytes = ((struct code_store *)context)->vector_bytes,
                              .why = object->why};
    if (object->binary) {
        code.bytes = binary_bytes(object->binary, address, &code.size);
        code.elf_machine = binary_info(object->binary)->machine;
    }
    return code;
}

static bool judge_optimisation(void *context, object_id id, uint64_t address, bool *is_optimised) {
    struct binary *binary = object_of(context, id)->binary;
    return binary && binary_judge_optimisation(binary, address, is_optimised);
}

static uint16_t vector_bytes_of(const struct profile *p) {
    enum { SHORTEST = 128, LONGEST = 2048 };
    const char *text = profile_fact(p, "scalable_vector_bits");
    unsigned long bits = text ? strtoul(text, NULL, 10) : 0;
    return bits >= SHORTEST && bits <= LONGEST && !(bits & (bits - 1)) ? (uint16_t)(bits / 8) : 0;
}

struct machine_code code_store_open(struct subject *s, bool is_intel) {
    struct code_store *store = xcalloc(1, sizeof *store);
    store->profile = s->options.sides[NEW].profile;
    store->sources = &s->sources[NEW];
    store->vector_bytes = vector_bytes_of(store->profile);
    store->objects =
        arena_alloc(&store->arena, store->profile->objects.count, sizeof *store->objects);
    return (struct machine_code){read_code, judge_optimisation, store, is_intel};
}

void code_store_close(struct machine_code *code) {
    struct code_store *store = code->context;
    for (size_t i = 0; i < store->profile->objects.count; i++)
        binary_close(store->objects[i].binary);
    arena_free(&store->arena);
    free(store);
}
