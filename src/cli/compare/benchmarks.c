#include "cli/compare/benchmarks.h"

#include "base/text.h"
#include "cli/folders.h"
#include "formats/formats.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct found_profile {
    const char *path, *name;
    const char *stem; /* the name without its number, if it has one */
    long number;      /* or -1 */
    enum side side;
};

struct folder_search {
    struct benchmark_list *found;
    VEC(struct found_profile) profiles;
    enum side side;
    struct error *err;
};

static bool has_arc_suffix(const char *path) {
    return text_ends_with(path, ".arc");
}

/* A file that is named as a profile or cannot be read is taken for one, so that it gets its error.
 */
static bool seems_profile(const char *path) {
    struct input in;
    struct error unused;
    if (has_arc_suffix(path) || !input_open(&in, path, &unused))
        return true;
    size_t size;
    const uint8_t *head = input_peek(&in, &size);
    const char *format = formats_identify(head, size);
    input_close(&in);
    /* Any log whose lines end in numbers looks like folded stacks. */
    return format && (strcmp(format, "folded") != 0 || strstr(text_base_name(path), "folded"));
}

static void add_profile(struct folder_search *f, const char *path, const char *relative) {
    struct arena *arena = &f->found->arena;
    size_t length = strlen(relative) - (has_arc_suffix(relative) ? strlen(".arc") : 0), at = length;
    const char *name = arena_strndup(arena, relative, length);
    while (at && name[at - 1] >= '0' && name[at - 1] <= '9')
        at--;
    bool is_numbered = at < length && at > 1 && name[at - 1] == '.';
    VEC_PUSH(&f->profiles, (struct found_profile){
                               path, name, is_numbered ? arena_strndup(arena, name, at - 1) : name,
                               is_numbered ? strtol(name + at, NULL, 10) : -1, f->side});
}

/* `root` is the length of the suite's own folder in `folder`. Links to folders are not followed. */
static bool search_folder(struct folder_search *f, const char *folder, size_t root) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return error_set_cause(f->err, "cannot list the folder %s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *path = arena_printf(&f->found->arena, "%s%s%s", folder,
                                        text_ends_with(folder, "/") ? "" : "/", name);
        struct stat own, target;
        bool is_wanted =
            ok && *name != '.' && !text_ends_with(name, ".old") && lstat(path, &own) == 0;
        if (is_wanted && S_ISDIR(own.st_mode))
            ok = search_folder(f, path, root);
        else if (is_wanted && (stat(path, &target) != 0 || S_ISREG(target.st_mode)) &&
                 seems_profile(path))
            add_profile(f, path, path + root + (path[root] == '/'));
        else if (is_wanted)
            VEC_PUSH(&f->found->skipped, path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static int compare_stems(const void *left, const void *right) {
    const struct found_profile *l = left, *r = right;
    int order = strcmp(l->stem, r->stem);
    order = order ? order : COMPARE(l->side, r->side);
    return order ? order : COMPARE(l->number, r->number);
}

static int compare_names(const void *left, const void *right) {
    const struct found_profile *l = left, *r = right;
    int order = strverscmp(l->name, r->name);
    return order ? order : strverscmp(l->path, r->path);
}

/* So sort.10 and sort.1000 stay two benchmarks. `group` has one stem, and is in order. */
static bool count_up(const struct found_profile *group, size_t count) {
    for (size_t i = 0; i < count; i++) {
        long before = i && group[i - 1].side == group[i].side ? group[i - 1].number : -1;
        if (before < 0 ? group[i].number > 1 : group[i].number != before + 1)
            return false;
    }
    return true;
}

static void name_runs(struct folder_search *f) {
    VEC_SORT(&f->profiles, compare_stems);
    struct found_profile *profiles = f->profiles.items;
    for (size_t first = 0, end = 0; first < f->profiles.count; first = end) {
        while (end < f->profiles.count && strcmp(profiles[end].stem, profiles[first].stem) == 0)
            end++;
        bool are_runs = count_up(profiles + first, end - first);
        for (size_t i = first; are_runs && i < end; i++)
            profiles[i].name = profiles[i].stem;
    }
}

static bool pair_by_name(struct folder_search *f, const char *const folders[SIDES]) {
    struct benchmark_list *found = f->found;
    const char *examples[SIDES] = {0};
    bool has_pair = false;
    VEC_SORT(&f->profiles, compare_names);
    for (size_t i = 0; i < f->profiles.count; i++) {
        const struct found_profile *p = &f->profiles.items[i];
        if (!i || strcmp(p->name, p[-1].name) != 0)
            VEC_PUSH(&found->list, (struct benchmark_files){.name = p->name});
        struct benchmark_files *b = &found->list.items[found->list.count - 1];
        VEC_PUSH(&b->in[p->side], p->path);
        has_pair |= b->in[!p->side].count > 0;
        examples[p->side] = examples[p->side] ? examples[p->side] : p->name;
    }
    if (has_pair)
        return true;
    if (!examples[OLD] || !examples[NEW])
        error_set_cause(f->err, "the folder %s holds no profiles",
                        folders[examples[OLD] ? NEW : OLD]);
    else
        error_set_cause(f->err,
                        "%s and %s have no benchmark in common: the first has '%s', for one, and "
                        "the second '%s'",
                        folders[OLD], folders[NEW], examples[OLD], examples[NEW]);
    return error_set_remedy(
        f->err, "record each benchmark into both with 'arcprof run -o FOLDER/NAME.arc'");
}

static bool check_folders(const char *const folders[SIDES], struct error *err) {
    enum side other = is_folder(folders[OLD]) ? NEW : OLD;
    if (is_folder(folders[other]))
        return true;
    error_set_cause(err, "%s is a folder, but %s %s", folders[!other], folders[other],
                    access(folders[other], F_OK) == 0 ? "is not" : "does not exist");
    return error_set_remedy(err, "name two folders of profiles, or two profiles");
}

bool benchmarks_find(struct benchmark_list *found, const char *const folders[SIDES],
                     struct error *err) {
    struct folder_search f = {found, .err = err};
    bool ok = check_folders(folders, err);
    for (f.side = OLD; ok && f.side < SIDES; f.side++)
        ok = search_folder(&f, folders[f.side], strlen(folders[f.side]));
    name_runs(&f);
    ok = ok && pair_by_name(&f, folders);
    VEC_FREE(&f.profiles);
    return ok;
}

void benchmarks_free(struct benchmark_list *found) {
    for (size_t i = 0; i < found->list.count; i++)
        for (enum side side = OLD; side < SIDES; side++)
            VEC_FREE(&found->list.items[i].in[side]);
    VEC_FREE(&found->list);
    VEC_FREE(&found->skipped);
    arena_free(&found->arena);
}
