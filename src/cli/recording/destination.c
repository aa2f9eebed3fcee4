#include "cli/recording/destination.h"

#include "base/io/output.h"
#include "base/text.h"
#include "cli/cli.h"
#include "formats/arc.h"
#include "process/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_TRIES = 250, LOCK_PAUSE_US = 1000 };

static struct stat status_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

struct destination destination_make(const char *chosen) {
    struct destination d = {.keeps_old = !chosen};
    d.path = chosen           ? xstrdup(chosen)
             : job_rank() < 0 ? xstrdup(DEFAULT_PROFILE)
                              : xasprintf("profile.%d.arc", job_rank());
    d.seen = status_of(d.path);
    return d;
}

/* Ranks end at the same moment, and take turns at renaming. The wait is short, since the lock may
 * be somebody else's, as under flock(1). Returns the descriptor that holds it, or -1. */
static int lock_folder(const char *path) {
    char *folder = xasprintf("%.*s.", (int)(text_base_name(path) - path), path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         i++)
        usleep(LOCK_PAUSE_US);
    return fd;
}

static bool was_written_meanwhile(const struct destination *d) {
    struct stat now = status_of(d->path);
    return now.st_size > 0 && (now.st_ino != d->seen.st_ino ||
                               memcmp(&now.st_mtim, &d->seen.st_mtim, sizeof now.st_mtim) != 0);
}

/* Returns the name that the other file now has, or NULL. */
static char *move_aside(const struct destination *d, const char *real_path) {
    for (unsigned number = (unsigned)getpid();; number++) {
        char *aside = xasprintf("%s.other-%u", d->path, number);
        bool is_free = access(aside, F_OK) != 0;
        if (is_free && rename(real_path, aside) == 0)
            return aside;
        free(aside);
        if (is_free)
            return NULL;
    }
}

static void tell_of_overlap(const char *path, const char *aside) {
    char *sentence = xasprintf("%s was written by something else during this run, and that file is "
                               "now %s; give runs that overlap a file each with -o.",
                               path, aside);
    fputs("arcprof: ", stderr);
    text_write_printable(stderr, sentence);
    fputs("\n", stderr);
    free(sentence);
}

static bool commit(struct destination *d, struct output *out, struct error *err) {
    int lock = lock_folder(out->path);
    char *aside = NULL;
    if (was_written_meanwhile(d)) {
        aside = move_aside(d, out->path);
    } else if (d->keeps_old) {
        char *old = xasprintf("%s.old", d->path);
        rename(out->path, old);
        free(old);
    }
    bool ok = output_commit(out, err);
    d->keeps_old = false;
    d->seen = status_of(d->path);
    if (lock >= 0)
        close(lock);
    if (aside)
        tell_of_overlap(d->path, aside);
    free(aside);
    return ok;
}

bool destination_save(struct destination *d, const struct profile *p, struct error *err) {
    struct output out;
    if (!output_open(&out, d->path, 0666, err))
        return false;
    arc_write_stream(p, out.stream);
    bool replaces = out.temporary && fflush(out.stream) == 0 && !ferror(out.stream);
    return replaces ? commit(d, &out, err) : output_commit(&out, err);
}

char *destination_rescue(const struct profile *p, struct error *err) {
    struct error second;
    char *path = xasprintf("%s/arcprof-XXXXXX.arc", cli_temporary_folder());
    int fd = mkstemps(path, strlen(".arc"));
    bool ok = fd >= 0 && close(fd) == 0 && arc_write(p, path, &second);
    if (ok)
        error_set_remedy(err, "the profile was saved as %s instead; move it from there", path);
    else if (fd >= 0)
        unlink(path);
    cli_fail(err, 0);
    if (ok)
        return path;
    free(path);
    return NULL;
}
