#include "symbols/debug/debuginfod.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The library would wait three times 90 seconds for each file, while the program stands still. */
enum { USUAL_PATIENCE_SECONDS = 15 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct error failure;
static bool has_given_up;
static double wasted_seconds; /* on requests that brought no file */

/* The present request. */
static double deadline;
static long bytes_received;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* To the library, a time-out of 0 or less means none. */
static double patience(void) {
    const char *text = getenv("DEBUGINFOD_TIMEOUT");
    long seconds = text && *text ? strtol(text, NULL, 10) : USUAL_PATIENCE_SECONDS;
    return seconds > 0 ? (double)seconds : 1e9;
}

/* Ends the request by returning 1. Before a download begins, `done` only counts the calls. */
static int watch_progress(void *client, long done, long total) {
    (void)client;
    if (total && done != bytes_received) {
        bytes_received = done;
        deadline = now() + patience();
    }
    return now() > deadline;
}

/* libdebuginfod brings in libcurl and its TLS, which take longer to load than a short run. */
static int request(const char *build_id, char **path) {
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return -ENOENT;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*watch)(void *, int (*)(void *, long, long)) =
        dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && watch && find && end ? begin() : NULL;
    if (!client)
        return -ENOENT;
    watch(client, watch_progress);
    int result = find(client, build_id, 0, path);
    end(client);
    return result;
}

static int request_in_time(const char *build_id, char **path) {
    double start = now();
    deadline = start + patience() - wasted_seconds;
    bytes_received = 0;
    int result = request(build_id, path);
    if (result >= 0)
        return result;
    wasted_seconds += now() - start;
    has_given_up = result == -ETIME || now() > deadline;
    if (has_given_up)
        error_set_cause(
            &failure,
            "arcprof waited %.0f s in vain for the debuginfod servers and then asked no "
            "more, so some names and lines may be missing. DEBUGINFOD_TIMEOUT sets the "
            "wait, and an empty DEBUGINFOD_URLS avoids it.",
            wasted_seconds);
    else if (result != -ENOENT && result != -EFBIG /* over the user's DEBUGINFOD_MAXSIZE */)
        error_set_cause(&failure,
                        "A request to the debuginfod servers failed (%s), so some names and lines "
                        "may be missing. Check DEBUGINFOD_URLS and DEBUGINFOD_CACHE_PATH.",
                        strerror(-result));
    return -1;
}

/* What earlier runs fetched. The library has no call that keeps off the network. */
static int open_cached(const char *build_id, char **path) {
    static const char *const folders[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                                             {"HOME", "/.debuginfod_client_cache"},
                                             {"XDG_CACHE_HOME", "/debuginfod_client"},
                                             {"HOME", "/.cache/debuginfod_client"}};
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(folders) && fd < 0; i++) {
        const char *base = getenv(folders[i][0]);
        free(*path);
        *path = base ? xasprintf("%s%s/%s/debuginfo", base, folders[i][1], build_id) : NULL;
        fd = *path ? open(*path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    }
    return fd;
}

int debuginfod_fetch(const char *build_id, char **path, struct error *why) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    why->cause[0] = '\0';
    *path = NULL;
    if (!servers || !*servers || !*build_id)
        return -1;
    pthread_mutex_lock(&lock);
    int fd = has_given_up ? open_cached(build_id, path) : request_in_time(build_id, path);
    *why = failure;
    pthread_mutex_unlock(&lock);
    return fd;
}
