#include "base/output.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const char *path, int number, struct error *err) {
    error_set_cause(err, "cannot write %s: %s", path, strerror(number));
    if (number == ENOSPC || number == EDQUOT)
        return error_set_remedy(err, "free some space, or write to another file system");
    return error_set_remedy(err, "name a file in a folder that exists and that you may write to");
}

static bool is_written_in_place(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static int create_temporary(struct output *out, mode_t mode) {
    const char *slash = strrchr(out->path, '/');
    int folder_length = slash ? (int)(slash - out->path + 1) : 0;
    for (unsigned attempt = 0;; attempt++) {
        char *name = xasprintf("%.*s.arcprof-%d-%u", folder_length, out->path, getpid(), attempt);
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0) {
            out->temporary = name;
            return fd;
        }
        free(name);
        if (errno != EEXIST)
            return -1;
    }
}

bool output_open(struct output *out, const char *path, mode_t mode, struct error *err) {
    *out = (struct output){0};
    struct stat status;
    int fd;
    if (strcmp(path, "-") == 0) {
        out->path = xstrdup("standard output");
        fflush(stdout);
        fd = dup(STDOUT_FILENO);
    } else if (is_written_in_place(path)) {
        out->path = xstrdup(path);
        fd = open(path, O_WRONLY | O_CLOEXEC);
    } else if (!*path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode))) {
        return cannot_write(path, *path ? EISDIR : ENOENT, err);
    } else {
        char *resolved = realpath(path, NULL); /* a symbolic link stays, and its target changes */
        out->path = resolved ? resolved : xstrdup(path);
        fd = create_temporary(out, mode);
    }
    if (fd >= 0 && (out->stream = fdopen(fd, "w")))
        return true;
    cannot_write(path, errno, err);
    output_abandon(out);
    return false;
}

bool output_commit(struct output *out, struct error *err) {
    bool ok = fflush(out->stream) == 0 && !ferror(out->stream);
    ok &= fclose(out->stream) == 0;
    out->stream = NULL;
    if (ok && out->temporary && (ok = rename(out->temporary, out->path) == 0)) {
        free(out->temporary);
        out->temporary = NULL;
    }
    if (!ok)
        cannot_write(out->path, errno ? errno : EIO, err);
    output_abandon(out);
    return ok;
}

void output_abandon(struct output *out) {
    if (out->stream)
        fclose(out->stream);
    if (out->temporary)
        unlink(out->temporary);
    free(out->temporary);
    free(out->path);
    *out = (struct output){0};
}

bool output_check(const char *path, struct error *err) {
    if (is_written_in_place(path)) /* opening a pipe would block, or end its reader */
        return access(path, W_OK) == 0 || cannot_write(path, errno, err);
    struct output out;
    if (!output_open(&out, path, 0600, err))
        return false;
    output_abandon(&out);
    return true;
}
