/* arcprof merge */
#include "model/merge.h"
#include "analysis/balance.h"
#include "analysis/runtimes/restate.h"
#include "base/io/input.h"
#include "base/io/output.h"
#include "cli/cli.h"
#include "cli/folders.h"
#include "formats/arc.h"
#include "formats/formats.h"

#include <ctype.h>
#include <sys/stat.h>

struct merge_config {
    const char *output, *list;
    struct load_options load;
};

static const struct option_spec merge_options[] = {
    {.name = "output",
     .letter = 'o',
     .arg = "OUT",
     .help = "Write the sum to OUT, or to standard output for -",
     .parse = parse_text,
     .offset = offsetof(struct merge_config, output)},
    {.name = "files-from",
     .arg = "LIST",
     .help = "Also sum the files that LIST names, one a line; - is standard input",
     .parse = parse_text,
     .offset = offsetof(struct merge_config, list)},
    {.name = "exe",
     .arg = "PROGRAM",
     .help = "The program that wrote the gmon.out files",
     .parse = parse_text,
     .offset = offsetof(struct merge_config, load.executable)},
};

struct file_key {
    uint64_t device, inode;
};

struct merging {
    const struct merge_config *config;
    struct profile sum;
    struct table files;    /* file_key: those added so far */
    struct table warnings; /* by the hash of a kind: the first rank that had it, plus one */
};

static bool identify(const char *path, struct file_key *key) {
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *key = (struct file_key){status.st_dev, status.st_ino};
    return true;
}

static void warn_of(const char *path, const char *sentence_end) {
    char *sentence = xasprintf("%s %s", path, sentence_end);
    cli_warn(sentence);
    free(sentence);
}

/* Warnings that differ only in a name or a number end alike. */
static uint64_t kind_of_warning(const char *sentence) {
    enum { TELLING_LETTERS = 24 };
    uint64_t hash = 0;
    for (size_t end = strlen(sentence), taken = 0; end-- && taken < TELLING_LETTERS;) {
        if (isalpha((unsigned char)sentence[end])) {
            hash = hash_mix(hash, (uint8_t)sentence[end]);
            taken++;
        }
    }
    return hash;
}

/* A thousand ranks would bury the report in warnings, so the first of each kind stands for all. */
static void take_warnings(struct merging *m, struct profile *p, const char *path) {
    for (size_t i = 0; i < p->warnings.count; i++) {
        const char *sentence = profile_text(p, p->warnings.items[i]);
        uint64_t kind = kind_of_warning(sentence);
        uint32_t row = table_intern(&m->warnings, &kind);
        int64_t *seen_in = table_values(&m->warnings, row), file = (int64_t)m->sum.ranks.count + 1;
        *seen_in = *seen_in ? *seen_in : file;
        if (*seen_in != file)
            profile_warn(&m->sum, "More of the merged profiles have such warnings.");
        else if (p->ranks.count || strstr(sentence, path))
            profile_warn(&m->sum, "%s", sentence);
        else
            profile_warn(&m->sum, "%s: %s", path, sentence);
    }
    p->warnings.count = 0;
}

/* The sum keeps the machine's view, but how a rank and its threads shared the work is the author's.
 */
static bool make_rank(struct profile *p, const char *path, struct error *err) {
    if (p->ranks.count || !runtimes_are_in(p)) {
        balance_make_rank(p, path);
        return true;
    }
    struct profile restated;
    profile_init(&restated);
    bool ok = runtimes_restate_copy(&restated, p, path, err);
    if (ok) {
        balance_make_rank(&restated, path);
        profile_copy_balance(p, &restated);
    }
    profile_free(&restated);
    return ok;
}

static bool add_file(struct merging *m, const char *path, struct error *err) {
    struct file_key key;
    if (identify(path, &key) && !table_add_new(&m->files, &key))
        warn_of(path, "is given more than once, and counts each time.");
    struct profile p;
    profile_init(&p);
    bool ok = formats_load(path, &m->config->load, &p, err);
    if (ok) {
        take_warnings(m, &p, path);
        ok =
            make_rank(&p, path, err) && profile_merge(&m->sum, &p, MERGE_COLLAPSE_UNITS, path, err);
    }
    profile_free(&p);
    return ok;
}

static bool add_listed_files(struct merging *m, struct error *err) {
    struct input list;
    if (!input_open(&list, m->config->list, err))
        return false;
    bool ok = true;
    size_t length;
    for (const char *path; ok && (path = input_line(&list, &length));)
        ok = !length || add_file(m, path, err);
    ok = ok && input_ok(&list, err);
    input_close(&list);
    return ok;
}

/* These describe one file, and would be wrong of the sum. */
static void drop_facts_of_one(struct profile *p) {
    static const char *const keys[] = {"format", "summary", "totals", "pid",
                                       "part",   "thread",  "rank"};
    profile_drop_facts(p, keys, COUNT_OF(keys));
}

static void warn_of_mixed_builds(struct profile *p) {
    struct table paths = table_make(sizeof(str_id), 0);
    for (uint32_t i = 1; i < p->objects.count; i++) {
        struct object object = *profile_object(p, (object_id){i});
        if (object.build_id.index && !table_add_new(&paths, &object.path))
            profile_warn(p, "The profiles that are summed hold different builds of %s.",
                         profile_text(p, object.path));
    }
    table_free(&paths);
}

static bool write_sum(struct merging *m, struct error *err) {
    const char *output = m->config->output;
    if (!m->sum.ranks.count) {
        error_set_cause(err, "there are no profiles to merge");
        return error_set_remedy(err, "name them: arcprof merge -o OUT FILE...");
    }
    drop_facts_of_one(&m->sum);
    warn_of_mixed_builds(&m->sum);
    struct file_key key;
    bool replaces_input = identify(output, &key) && !table_add_new(&m->files, &key);
    if (!profile_finish(&m->sum, "the sum of the profiles", err) ||
        !arc_write(&m->sum, output, err))
        return false;
    for (size_t i = 0; i < m->sum.warnings.count; i++)
        cli_warn(profile_text(&m->sum, m->sum.warnings.items[i]));
    if (replaces_input)
        warn_of(output, "was one of the inputs, so the sum includes what it held.");
    return true;
}

static bool merge_files(const struct merge_config *config, const string_list *paths,
                        struct error *err) {
    if (!config->output) {
        error_set_cause(err, "merge needs a file to write");
        return error_set_remedy(err, "give one: arcprof merge -o OUT FILE...");
    }
    struct merging m = {config, .files = table_make(sizeof(struct file_key), 0),
                        .warnings = table_make(sizeof(uint64_t), 1)};
    profile_init(&m.sum);
    bool ok = output_check(config->output, err);
    struct arena names = {0};
    string_list files = {0};
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = folder_expand(paths->items[i], &files, &names, err);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = add_file(&m, files.items[i], err);
    VEC_FREE(&files);
    arena_free(&names);
    ok = ok && (!config->list || add_listed_files(&m, err)) && write_sum(&m, err);
    profile_free(&m.sum);
    table_free(&m.files);
    table_free(&m.warnings);
    return ok;
}

static int merge_main(int argc, char **argv) {
    struct merge_config config = {0};
    string_list paths = {0};
    struct error err;
    int status;
    if (cli_parse(&merge_command, argc, argv, &config, &paths, EXIT_ERROR, &status) &&
        !merge_files(&config, &paths, &err))
        status = cli_fail(&err, EXIT_ERROR);
    VEC_FREE(&paths);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "-o OUT FILE...",
    .summary = "Sum the profiles of many ranks or runs, and keep their imbalance",
    .details =
        "Each FILE is a profile in any format that arcprof reads, and counts as one rank. A file "
        "that is itself a sum keeps its ranks, so a large job can be merged in a tree. "
        "'arcprof report OUT' names the slowest rank, and shows each function's minimum, mean and "
        "maximum.",
    .options = merge_options,
    .option_count = COUNT_OF(merge_options),
    .main = merge_main,
};
