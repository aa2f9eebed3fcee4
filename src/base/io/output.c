#include "base/io/output.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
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

/* Who may read the new file is who might read the old one. Where its group cannot be kept, the
 * group that the file gets instead must not gain its rights. */
static void inherit_access(int fd, const char *old_path, const struct stat *old) {
    static const char list_name[] = "system.posix_acl_access";
    bool has_group = fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, -1, old->st_gid) == 0;
    char *list = xmalloc(XATTR_SIZE_MAX);
    ssize_t size = getxattr(old_path, list_name, list, XATTR_SIZE_MAX);
    fremovexattr(fd, list_name); /* the folder's default */
    /* With a list, the group's bits are the most that any entry grants. */
    if (has_group && size > 0)
        has_group = fsetxattr(fd, list_name, list, (size_t)size, 0) == 0;
    free(list);
    mode_t mode = old->st_mode & ACCESSPERMS;
    if (!has_group)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(fd, mode); /* a file system without modes refuses, and gives every file the same */
}

/* In a folder such as /tmp, anybody can lay out a file in order to be given what replaces it. */
static bool may_be_planted(const char *path, const struct stat *file) {
    char *copy = xstrdup(path);
    struct stat folder;
    bool is_shared = stat(dirname(copy), &folder) != 0 || (folder.st_mode & S_ISVTX);
    free(copy);
    return is_shared && file->st_uid != geteuid();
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
        bool replaces = stat(out->path, &status) == 0 && !may_be_planted(out->path, &status);
        fd = create_temporary(out, replaces ? S_IRUSR | S_IWUSR : mode);
        if (fd >= 0 && replaces)
            inherit_access(fd, out->path, &status);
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
