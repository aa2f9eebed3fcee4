#include "compat/valgrind/hand_over.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

/* A `valgrind` on PATH may be a script that runs arcprof again. This variable then tells how far
 * the search has got: it holds a hash of the arguments and the number of folders that have been
 * tried. */
#define TRIED_VARIABLE "ARCPROF_VALGRIND_TRIED"

static bool is_other_program(const char *path) {
    struct stat status, own;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
           stat("/proc/self/exe", &own) == 0 &&
           (status.st_dev != own.st_dev || status.st_ino != own.st_ino);
}

void hand_over_to_valgrind(int argc, char **argv) {
    uint64_t hash = 0;
    for (int i = 1; i < argc; i++)
        hash = hash * 31 + hash_bytes(argv[i], strlen(argv[i]));
    char *mark = xasprintf("%llx:", (unsigned long long)hash);
    const char *tried = getenv(TRIED_VARIABLE), *variable = getenv("PATH");
    long skipped =
        tried && text_starts_with(tried, mark) ? strtol(tried + strlen(mark), NULL, 10) : 0;
    char *folders = xstrdup(variable ? variable : "/bin:/usr/bin"), *rest = folders;
    long count = 0;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *path = xasprintf("%s/valgrind", *folder ? folder : ".");
        if (++count > skipped && is_other_program(path)) {
            char *progress = xasprintf("%s%ld", mark, count), *name = argv[0];
            setenv(TRIED_VARIABLE, progress, true);
            free(progress);
            argv[0] = path;
            execv(path, argv);
            argv[0] = name;
        }
        free(path);
    }
    free(folders);
    free(mark);
}
