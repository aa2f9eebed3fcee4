#include "analysis/runtimes/languages.h"

#include "base/text.h"
#include "model/runtimes.h"

enum { HAS_GO = 1, HAS_INTERPRETER = 2, HAS_SCRIPTS = 4 };

/* The first words of the import paths of Go's standard library. */
static const char go_library[] =
    " archive bufio bytes cmp compress container context crypto database debug embed encoding"
    " errors expvar flag fmt go hash html image index internal io iter log maps math mime net os"
    " path plugin reflect regexp runtime slices sort strconv strings structs sync syscall testing"
    " text time type unicode unique vendor weak ";

/* Takes a function's name, or a path as -trimpath leaves it. `end` follows the package's first
 * word. Any other's has a dot in it, or is the user's own choice. */
static bool is_in_go_library(const char *text, const char *end) {
    char word[16];
    int length = snprintf(word, sizeof word, " %.*s ", (int)(end - text), text);
    return length < (int)sizeof word && strstr(go_library, word);
}

bool object_is_generated(const char *path) {
    return text_starts_with(path, "[generated");
}

static void note_go_root(struct languages *l, const char *file) {
    const char *name = text_base_name(file), *folder = "runtime/";
    size_t length = (size_t)(name - file) - strlen(folder);
    if (name >= file + strlen(folder) && text_starts_with(file + length, folder)) {
        l->go_root = file;
        l->go_root_length = length;
    }
}

static const char *path_of(const struct languages *l, object_id object) {
    return profile_text(l->profile, profile_object(l->profile, object)->path);
}

void languages_survey(struct languages *l, const struct profile *p, struct arena *arena) {
    *l = (struct languages){p, .objects = arena_alloc(arena, p->objects.count, sizeof *l->objects)};
    for (func_id id = {1}; id.index < p->funcs.count; id.index++) {
        const struct func *func = profile_func(p, id);
        role_set roles = runtime_roles_among(ROLE_GO_RUNTIME | ROLE_INTERPRETER,
                                             profile_text(p, func->name), path_of(l, func->object));
        uint8_t seen = (roles & ROLE_GO_RUNTIME ? HAS_GO : 0) |
                       (roles & ROLE_INTERPRETER ? HAS_INTERPRETER : 0) |
                       (func->flags & FUNC_SCRIPT ? HAS_SCRIPTS : 0);
        l->objects[func->object.index] |= seen;
        l->has_scripts |= seen & HAS_SCRIPTS;
        l->has_interpreter |= seen & HAS_INTERPRETER;
        if (seen & HAS_GO)
            note_go_root(l, profile_text(p, func->file));
    }
}

bool languages_is_go(const struct languages *l, object_id object) {
    return l->objects[object.index] & HAS_GO;
}

bool languages_disown_object(const struct languages *l, object_id object) {
    const char *name = text_base_name(path_of(l, object));
    return l->has_scripts && !(l->objects[object.index] & HAS_SCRIPTS) &&
           ((l->objects[object.index] & HAS_INTERPRETER) || text_ends_with(name, ".so") ||
            strstr(name, ".so.") || text_ends_with(name, ".node"));
}

bool languages_disown_file(const struct languages *l, const char *path) {
    if (!l->go_root)
        return false;
    if (l->go_root_length)
        return strncmp(path, l->go_root, l->go_root_length) == 0;
    return strchr(path, '/') && is_in_go_library(path, strchr(path, '/'));
}

bool languages_disown_function(const struct languages *l, const struct func *func) {
    const char *name = profile_text(l->profile, func->name);
    if (func->flags & FUNC_SCRIPT)
        return runtime_roles(name, "") & ROLE_SCRIPT_LIBRARY;
    /* What else a runtime generates is its stubs. */
    if (l->objects[func->object.index] & HAS_SCRIPTS)
        return true;
    if (object_is_generated(path_of(l, func->object)))
        return l->has_interpreter || (func->flags & FUNC_UNNAMED);
    return languages_is_go(l, func->object) &&
           (!strchr(name, '.') || is_in_go_library(name, name + strcspn(name, "./:")));
}
