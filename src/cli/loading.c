#include "cli/loading.h"

#include "base/text.h"
#include "formats/formats.h"

#include <unistd.h>

enum { LONG_READ_BYTES = 32 << 20 };

static bool shows_progress;
static uint64_t shown_mb;

static void show_progress(const char *path, uint64_t done, uint64_t total) {
    if (MAX(done, total) < LONG_READ_BYTES || (shows_progress && done >> 20 == shown_mb))
        return;
    shown_mb = done >> 20;
    fputs("\r\033[KReading ", stderr);
    text_write_printable(stderr, text_base_name(path));
    fprintf(stderr, ": %llu MB", (unsigned long long)shown_mb);
    if (total)
        fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
    shows_progress = true;
}

bool cli_load_with(const char *path, struct load_options options, struct profile *p,
                   struct error *err) {
    options.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    bool ok = formats_load(path, &options, p, err);
    if (shows_progress)
        fputs("\r\033[K", stderr);
    shows_progress = false;
    return ok;
}

bool cli_load(const char *path, const char *executable, struct profile *p, struct error *err) {
    return cli_load_with(path, (struct load_options){.executable = executable}, p, err);
}
