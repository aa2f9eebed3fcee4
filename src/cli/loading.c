#include "cli/loading.h"

#include "base/text.h"
#include "formats/formats.h"

#include <unistd.h>

/* Either takes a few tenths of a second. Text is read at about the pace that .arc files unpack. */
enum { LONG_READ_BYTES = 4 << 20, MANY_ROWS = 500000 };

static bool shows_progress;
static uint64_t shown_mb;

static void start_line(const char *doing, const char *path) {
    fprintf(stderr, "\r\033[K%s ", doing);
    text_write_printable(stderr, text_base_name(path));
    shows_progress = true;
}

static void show_progress(const char *path, uint64_t done, uint64_t total) {
    if (MAX(done, total) < LONG_READ_BYTES || (shows_progress && done >> 20 == shown_mb))
        return;
    shown_mb = done >> 20;
    start_line("Reading", path);
    fprintf(stderr, ": %llu MB", (unsigned long long)shown_mb);
    if (total)
        fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
}

void cli_begin_work(const char *doing, const struct subject_side *side) {
    const struct profile *p = side->profile;
    if (p->self.count + p->arcs.count + p->stack_self.count < MANY_ROWS || !isatty(STDERR_FILENO))
        return;
    start_line(doing, side->origin);
    fputs("...", stderr);
}

void cli_end_work(void) {
    if (shows_progress)
        fputs("\r\033[K", stderr);
    shows_progress = false;
}

/* Every file that was read is still in memory, so a few are named. */
static void prepare_for_no_memory(const char *path) {
    enum { MOST_NAMED = 2 };
    static struct buffer names, message;
    static size_t count;
    buffer_puts(&names, count == 0 || count > MOST_NAMED ? ""
                        : count < MOST_NAMED             ? " and "
                                                         : " and more files");
    if (count++ < MOST_NAMED)
        text_append_printable(&names, strcmp(path, "-") == 0 ? "standard input" : path);
    alloc_set_last_words(NULL);
    message.count = 0;
    buffer_printf(
        &message,
        "%sarcprof: out of memory while working on %s\n"
        "  to fix: raise the limit ('ulimit -v') or use a larger machine; or record less, "
        "with a lower --max-contexts or without --stacks\n",
        isatty(STDERR_FILENO) ? "\r\033[K" : "", buffer_text(&names));
    alloc_set_last_words(buffer_text(&message));
}

bool cli_load_with(const char *path, struct load_options options, struct profile *p,
                   struct error *err) {
    options.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    prepare_for_no_memory(path);
    bool ok = formats_load(path, &options, p, err);
    cli_end_work();
    return ok;
}

bool cli_load(const char *path, const char *executable, struct profile *p, struct error *err) {
    return cli_load_with(path, (struct load_options){.executable = executable}, p, err);
}
