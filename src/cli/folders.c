#include "cli/folders.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

/* The first that fits any file wins, so that a sum of the ranks is not added to them. */
static const char *const patterns[] = {"*.+([0-9]).arc", "*.arc", "callgrind.out.*",
                                       "cachegrind.out.*", "gmon.out*"};

bool is_folder(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_expand(const char *path, string_list *files, struct arena *arena, struct error *err) {
    if (!is_folder(path)) {
        VEC_PUSH(files, path);
        return true;
    }
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0)
        return error_set_cause(err, "cannot list the folder %s: %s", path, strerror(errno));
    size_t known = files->count;
    for (size_t i = 0; i < COUNT_OF(patterns) && files->count == known; i++)
        for (int n = 0; n < count; n++)
            if (fnmatch(patterns[i], entries[n]->d_name, FNM_EXTMATCH | FNM_PERIOD) == 0)
                VEC_PUSH(files,
                         arena_printf(arena, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
                                      entries[n]->d_name));
    while (count)
        free(entries[--count]);
    free(entries);
    if (files->count > known)
        return true;
    error_set_cause(err, "the folder %s holds no profiles", path);
    return error_set_remedy(err, "name the files, or give a folder that has *.arc in it");
}
