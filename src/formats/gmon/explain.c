/* What a gmon.out cannot tell, and where it would mislead. */
#include "formats/gmon/resolve.h"

#include "base/text.h"
#include "symbols/frames/call_sites.h"
#include "symbols/functions.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

enum { FEW_SAMPLES = 50 };

struct explainer {
    const struct gmon *g;
    const struct routine_table *r;
    struct binary *b;
    const char *profile, *program; /* their names */
    gmon_listener *listen;
    void *context;
};

PRINTF_LIKE(2, 3) static void say(const struct explainer *e, const char *format, ...) {
    char sentence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    e->listen(e->context, sentence);
}

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool gmon_has_symbol_like(struct binary *b, const char *const *prefixes) {
    for (enum symbol_table table = SYMBOLS_STATIC; table <= SYMBOLS_DYNAMIC; table++) {
        size_t count;
        const struct symbol *symbols = binary_symbols(b, table, &count);
        for (size_t i = 0; i < count; i++)
            if (starts_with_any(symbols[i].name, prefixes))
                return true;
    }
    return false;
}

/* A library built with -pg records the calls that the executable makes of it. */
static bool is_library_call(const struct explainer *e, const struct gmon_arc *arc) {
    bool is_covered = false;
    for (size_t i = 0; i < e->g->histograms.count; i++)
        is_covered |= arc->callee >= e->g->histograms.items[i].low &&
                      arc->callee < e->g->histograms.items[i].high;
    return !is_covered && (!e->b || binary_info(e->b)->interpreter) &&
           routines_find(e->r, arc->caller) != NO_ROUTINE;
}

/* A recorded callee is the address to which its call of mcount returned; in a sum, its start. */
static bool is_foreign_arc(const struct explainer *e, const struct gmon_arc *arc, bool is_glibc) {
    uint32_t callee = routines_find(e->r, arc->callee);
    if (callee == NO_ROUTINE)
        return !is_library_call(e, arc);
    return is_glibc && e->r->list.items[callee].address != arc->callee &&
           call_site_cannot_return_to(e->b, arc->callee);
}

/* glibc's histogram runs from __executable_start to etext, rounded outwards. */
static bool is_foreign_range(const struct explainer *e) {
    enum { MOST_ROUNDING = 16 };
    const struct gmon_histogram *h = e->g->histograms.items;
    uint64_t start, end;
    if (!e->b)
        return e->g->histograms.count &&
               (h->low >= e->r->list.items[e->r->list.count - 1].end ||
                h[e->g->histograms.count - 1].high <= e->r->list.items->address);
    if (e->g->histograms.count != 1 || !gmon_find_symbol(e->b, "etext", &end))
        return false;
    bool starts_right = gmon_find_symbol(e->b, "__executable_start", &start) && h->low == start;
    bool misses_code = h->low >= end || h->high <= e->r->list.items[0].address;
    return misses_code || (starts_right && h->high - end >= MOST_ROUNDING);
}

static bool explain_other_executable(const struct explainer *e) {
    static const char *const starters[] = {"__monstartup", NULL};
    static const char remedy[] = "The names and figures are then wrong: name the executable that "
                                 "wrote it, or run this one again.";
    bool is_glibc = e->b && gmon_has_symbol_like(e->b, starters);
    /* Every arc of one function has the same callee address, so a few thousand tell enough. */
    size_t foreign = 0, tried = 0, stride = e->g->arcs.count / 4096 + 1;
    for (size_t row = 0; row < e->g->arcs.count; row += stride, tried++)
        foreign += is_foreign_arc(e, table_key(&e->g->arcs, row), is_glibc);
    if (is_foreign_range(e))
        say(e,
            "%s seems to come from a different executable or build than %s: it covers another "
            "range of addresses. %s",
            e->profile, e->program, remedy);
    else if (foreign)
        say(e,
            "%s seems to come from a different executable or build than %s: %.0f%% of its call "
            "records do not fit the code. %s",
            e->profile, e->program, ceil(100.0 * (double)foreign / (double)tried), remedy);
    else
        return false;
    return true;
}

/* A rebuild may leave every address that the file has where it was. */
static void explain_newer_executable(const struct explainer *e) {
    for (size_t i = 0; i < e->g->files.count; i++) {
        if (file_is_newer(e->program, e->g->files.items[i].modified_ns, true)) {
            say(e,
                "%s is newer than %s. If it was rebuilt since, the names may be wrong: run it "
                "again.",
                e->program, e->g->files.items[i].name);
            return;
        }
    }
}

static void explain_wide_bins(const struct explainer *e) {
    double share = gmon_guessed_share(e->g, e->r);
    if (share)
        say(e,
            "The histogram's bins are %.0f bytes wide, and %.0f%% of the samples lie in bins that "
            "span "
            "several functions. Those are shared out by size, so the self times are guesses: "
            "record "
            "with narrower bins.",
            2 * e->g->scale, 100 * share);
}

static void explain_folded_code(const struct explainer *e) {
    enum { MOST_TOLD = 3 };
    bool *is_seen = xcalloc(e->r->list.count + 1, sizeof *is_seen);
    struct buffer names = {0};
    for (size_t row = 0, told = 0; row < e->g->arcs.count && told < MOST_TOLD; row++) {
        const struct gmon_arc *arc = table_key(&e->g->arcs, row);
        uint32_t at = routines_find(e->r, arc->callee);
        if (at == NO_ROUTINE || is_seen[at = e->r->list.items[at].owner])
            continue;
        is_seen[at] = true;
        names.count = 0;
        gmon_list_folded(e->b, &e->r->list.items[at], ", ", &names);
        if (names.count)
            say(e,
                "%.200s shares one copy of its code with %.400s, so it is shown with the calls and "
                "the "
                "time of all. The compiler or the linker (--icf) folds identical functions.",
                binary_demangle(e->b, e->r->list.items[at].name), buffer_text(&names));
        told += names.count > 0;
    }
    buffer_free(&names);
    free(is_seen);
}

static void explain_calls(const struct explainer *e) {
    if (!e->g->arcs.count && !e->g->blocks.count)
        say(e,
            "%s holds no call counts: no function compiled with -pg was called. Use -pg both to "
            "compile and to link (and -fno-inline if all was inlined), or count calls without a "
            "rebuild with 'arcprof run'.",
            e->profile);
}

static void explain_samples(const struct explainer *e) {
    const struct gmon *g = e->g;
    if (!g->histograms.count && g->blocks.count)
        return;
    if (!g->samples)
        say(e,
            "%s holds no samples: none fell inside the executable. The run was too short, or "
            "spent its time in shared libraries, in the kernel or asleep, which -pg does not "
            "see. 'arcprof run' counts all code exactly, and 'arcprof run --time' adds seconds.",
            e->profile);
    else if (g->samples < FEW_SAMPLES)
        say(e,
            "%s holds only %d sample%s, too few to trust: a share of the time may be off by "
            "%.0f percentage points. Run for longer, sum several runs, or count exactly with "
            "'arcprof run'.",
            e->profile, (int)g->samples, g->samples == 1 ? "" : "s",
            100 / sqrt((double)g->samples));
    if (g->samples && g->rate_is_guessed)
        say(e,
            "%s records no clock rate, so the times assume %u samples a second. The percentages "
            "do not depend on it.",
            e->profile, g->rate);
    if (g->other_rate)
        say(e,
            "The histograms were sampled at different rates (%u and %u), and all are read at "
            "the first, which makes the times wrong. Read the files one at a time.",
            g->rate, g->other_rate);
}

static void explain_full_bins(const struct explainer *e) {
    for (size_t i = 0; e->g->files.count == 1 && i < e->g->histograms.count; i++) {
        const struct gmon_histogram *h = &e->g->histograms.items[i];
        for (size_t bin = 0; bin < h->bin_count; bin++) {
            if (h->bins[bin] == UINT16_MAX) {
                say(e,
                    "A counter in %s is full, at 65535 samples, so the hottest code may have "
                    "lost time. Profile a shorter run, or use 'arcprof sample'.",
                    e->profile);
                return;
            }
        }
    }
}

static double samples_in(const struct gmon *g, const struct section *section) {
    struct gprof_routine whole = {.address = section->address,
                                  .end = section->address + section->size};
    double samples = 0;
    if (whole.end > whole.address)
        gmon_share_samples(g, &(struct routine_table){.list = {&whole, 1, 1}}, false, &samples);
    return samples;
}

static void explain_nameless_samples(const struct explainer *e) {
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got"};
    double *samples = xcalloc(e->r->list.count + 1, sizeof *samples);
    double lost = gmon_share_samples(e->g, e->r, false, samples), in_stubs = 0;
    free(samples);
    if (lost >= 1)
        say(e, "%.0f of the %s samples lie outside every symbol of %s, and no row shows them.",
            lost, text_grouped(e->g->samples).text, e->program);
    const char *host = NULL;
    for (size_t i = 0; e->b && i < COUNT_OF(stub_sections); i++) {
        const struct section *stubs = binary_section(e->b, stub_sections[i]);
        uint32_t at = stubs ? routines_find(e->r, stubs->address) : NO_ROUTINE;
        if (at != NO_ROUTINE && e->r->list.items[at].address != stubs->address) {
            host = e->r->list.items[at].name;
            in_stubs += samples_in(e->g, stubs);
        }
    }
    if (in_stubs >= 1 && in_stubs * 100 >= (double)e->g->samples)
        say(e,
            "%.0f%% of the samples fell in the stubs that call shared libraries, and are listed "
            "under %s. The time in the libraries themselves is missing: 'arcprof run' shows it.",
            100 * in_stubs / (double)e->g->samples, host);
}

static void explain_threads(const struct explainer *e) {
    static const char *const starters[] = {"pthread_create",
                                           "thrd_create",
                                           "GOMP_parallel",
                                           "__kmpc_fork_call",
                                           "_ZNSt6thread15_M_start_thread",
                                           NULL};
    if (gmon_has_symbol_like(e->b, starters))
        say(e,
            "%s uses threads, and -pg loses calls and samples while several threads run, so the "
            "counts may be far too low. 'arcprof run' counts every thread exactly.",
            e->program);
}

static bool has_library_calls(const struct explainer *e) {
    for (size_t row = 0; row < e->g->arcs.count; row++) {
        const struct gmon_arc *arc = table_key(&e->g->arcs, row);
        if (routines_find(e->r, arc->callee) == NO_ROUTINE && is_library_call(e, arc))
            return true;
    }
    return false;
}

static void explain_libraries(const struct explainer *e) {
    /* Nearly every program has these, and a warning that always comes is never read. */
    static const char *const usual[] = {"libc.so",       "libc.musl", "ld-",      "ld.so",
                                        "ld64.so",       "libdl.so",  "librt.so", "libgcc_s.so",
                                        "libpthread.so", NULL};
    enum { MOST_NAMED = 4 };
    size_t count = 0, unusual = 0;
    const char *const *needed = e->b ? binary_needed(e->b, &count) : NULL;
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++)
        if (!starts_with_any(text_base_name(needed[i]), usual) && unusual++ <= MOST_NAMED)
            buffer_printf(&names, "%s%s", unusual > 1 ? ", " : "",
                          unusual > MOST_NAMED ? "..." : needed[i]);
    if (unusual || has_library_calls(e))
        say(e,
            "Time and calls in shared libraries%s%s%s are missing: -pg covers only the "
            "executable. 'arcprof run' and 'arcprof sample' cover libraries too.",
            unusual ? " (" : "", buffer_text(&names), unusual ? ")" : "");
    buffer_free(&names);
}

void gmon_explain(const struct gmon *g, const struct routine_table *r, struct binary *b,
                  gmon_listener *listen, void *context) {
    const struct explainer e = {.g = g,
                                .r = r,
                                .b = b,
                                .profile = g->files.count == 1 ? g->files.items[0].name
                                                               : "The sum of the profiles",
                                .program = b ? binary_info(b)->path : "the symbol table's program",
                                .listen = listen,
                                .context = context};
    if (g->guessed_shift)
        say(&e,
            "%s has run-time addresses. They are taken to lie 0x%" PRIx64
            " from those of the symbols, "
            "since its range of code then fits theirs.",
            e.profile, g->guessed_shift);
    if (r->list.count && !explain_other_executable(&e)) {
        explain_nameless_samples(&e);
        explain_wide_bins(&e);
        if (b) {
            explain_newer_executable(&e);
            explain_folded_code(&e);
        }
    }
    explain_samples(&e);
    explain_full_bins(&e);
    explain_calls(&e);
    if (b)
        explain_threads(&e);
    explain_libraries(&e);
    size_t count = 0;
    for (const char *const *next = b ? binary_warnings(b, &count) : NULL; count--; next++)
        listen(context, *next);
}
