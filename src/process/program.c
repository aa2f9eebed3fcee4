#include "process/program.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* 0 if `path` can be executed, else an errno. */
static int check_executable(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return access(path, X_OK) == 0 ? 0 : errno;
}

bool program_explain_failure(const char *path, int number, struct error *err) {
    bool exists = access(path, F_OK) == 0;
    if (number == ENOENT && exists) {
        error_set_cause(err, "cannot run %s: its interpreter or loader is missing", path);
        return error_set_remedy(err, "check its #! line, or the system that it was built for");
    }
    error_set_cause(err, "cannot run %s: %s", path, strerror(number));
    if (number == EACCES && exists)
        return error_set_remedy(err, "make it executable with chmod +x");
    return error_set_remedy(err, "name a program that runs on this machine");
}

static char *search_path(const char *name, int *number, struct error *err) {
    const char *folder = getenv("PATH");
    *number = ENOENT;
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = length ? xasprintf("%.*s/%s", length, folder, name) : xasprintf("./%s", name);
        int problem = check_executable(path);
        if (!problem)
            return path;
        if (problem == EACCES && *number == ENOENT && access(path, F_OK) == 0)
            program_explain_failure(path, *number = EACCES, err);
        free(path);
        if (!*(folder += length))
            break;
    }
    if (*number != ENOENT)
        return NULL;
    error_set_cause(err, "cannot run %s: there is no such program on PATH", name);
    if (check_executable(name) == 0)
        error_set_remedy(err, "write ./%s for the one in this folder", name);
    else
        error_set_remedy(err, "check the name, or give the program's path");
    return NULL;
}

char *program_find(const char *name, int *number, struct error *err) {
    if (!strchr(name, '/'))
        return search_path(name, number, err);
    if (!(*number = check_executable(name)))
        return xstrdup(name);
    program_explain_failure(name, *number, err);
    return NULL;
}

void program_exit_alike(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0L); /* a core of ours would replace the program's */
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

char *program_find_own_part(const char *name, struct error *err) {
    static const char *const layouts[] = {"libexec", "../libexec"}; /* built, and installed */
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    for (size_t i = 0; self && !found && i < COUNT_OF(layouts); i++) {
        char *path = xasprintf("%.*s%s/arcprof/%s", (int)(text_base_name(self) - self), self,
                               layouts[i], name);
        found = realpath(path, NULL);
        free(path);
    }
    if (!self) {
        error_set_cause(err, "cannot read /proc/self/exe: %s", strerror(errno));
        error_set_remedy(err, "mount /proc");
    } else if (!found) {
        error_set_cause(err, "cannot find libexec/arcprof/%s beside %s", name, self);
        error_set_remedy(err, "install arcprof again, and move its folders only together");
    }
    free(self);
    return found;
}
