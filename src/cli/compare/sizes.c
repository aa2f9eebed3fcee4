#include "cli/compare/sizes.h"

#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool add_size(struct sized_profiles *p, const char *text, const char *path,
                     const char *whole, struct error *err) {
    char *end;
    double size = strtod(text, &end);
    if (!*text)
        error_set_cause(err, "a size is missing in '%s'", whole);
    else if (*end || text[strspn(text, "0123456789.eE+-")] || !isfinite(size))
        error_set_cause(err, "the size '%s' is not a number", text);
    else if (size <= 0)
        error_set_cause(err, "the size %s is not above 0", text);
    else {
        VEC_PUSH(&p->list, (struct sized_profile){size, text, path});
        return true;
    }
    return error_set_remedy(err, "give numbers above 0, as in %s",
                            path ? "1000=small.arc 4000=large.arc" : "--sizes 1000,2000,4000");
}

static int compare_sizes(const void *left, const void *right) {
    const struct sized_profile *l = left, *r = right;
    return COMPARE(l->size, r->size);
}

static bool sort_sizes(struct sized_profiles *p, struct error *err) {
    VEC_SORT(&p->list, compare_sizes);
    const struct sized_profile *sizes = p->list.items;
    size_t i = 1;
    while (i < p->list.count && log(sizes[i].size) > log(sizes[i - 1].size))
        i++;
    if (i == p->list.count && i > 1)
        return true;
    if (i < p->list.count)
        error_set_cause(err, "the sizes %s and %s are equal", sizes[i - 1].size_text,
                        sizes[i].size_text);
    else
        error_set_cause(err, "growth needs at least two sizes, and only one was given");
    return error_set_remedy(err, "give three or more, each about twice the last");
}

bool sizes_from_list(struct sized_profiles *p, const char *list, struct error *err) {
    char *rest = arena_strdup(&p->arena, list);
    for (const char *text; (text = strsep(&rest, ","));)
        if (!add_size(p, text, NULL, list, err))
            return false;
    return sort_sizes(p, err);
}

bool sizes_from_operands(struct sized_profiles *p, const string_list *operands, struct error *err) {
    for (size_t i = 0; i < MAX(operands->count, 1); i++) {
        const char *word = operands->count ? operands->items[i] : NULL;
        const char *equals = word ? strchr(word, '=') : NULL;
        if (equals && equals[1] && strcmp(equals, "=-") != 0) {
            const char *size = arena_strndup(&p->arena, word, (size_t)(equals - word));
            if (!add_size(p, size, equals + 1, word, err))
                return false;
            continue;
        }
        if (!word)
            error_set_cause(err, "growth needs sizes");
        else
            error_set_cause(err, "'%s' has no %s", word, equals ? "file" : "size");
        return error_set_remedy(err, "'arcprof growth --sizes 1000,2000,4000 -- ./program {}', or "
                                     "name each profile as SIZE=FILE");
    }
    return sort_sizes(p, err);
}

static const char *with_size(struct arena *arena, const char *word, const char *size) {
    struct buffer b = {0};
    for (const char *mark; (mark = strstr(word, "{}")); word = mark + 2)
        buffer_printf(&b, "%.*s%s", (int)(mark - word), word, size);
    const char *whole = arena_printf(arena, "%s%s", buffer_text(&b), word);
    buffer_free(&b);
    return whole;
}

/* Returns the wait status, or -1 with errno. Every run gets the same, empty input, and none writes
 * into the report. Ctrl-C ends the program alone, so that we can still tidy up. */
static int run_and_wait(char *const *argv) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t interrupt, usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &usual);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int status = -1;
    int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv, environ);
    if (!failure && waitpid(pid, &status, 0) < 0)
        failure = errno;
    if (sigtimedwait(&interrupt, NULL, &(struct timespec){0}) == SIGINT)
        status = W_EXITCODE(0, SIGINT);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return status;
}

static bool check_status(int status, const char *command, const char *size, struct error *err) {
    if (!status)
        return true;
    if (status < 0)
        return error_set_cause(err, "cannot run '%s': %s", command, strerror(errno));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        return error_set_cause(err, "the run at size %s was interrupted", size);
    if (WIFSIGNALED(status))
        error_set_cause(err, "the run at size %s failed: '%s' ended by signal %d (%s)", size,
                        command, WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        error_set_cause(err, "the run at size %s failed: '%s' exited with status %d", size, command,
                        WEXITSTATUS(status));
    if (WIFEXITED(status) && WEXITSTATUS(status) >= EXIT_RUN_FAILED)
        return false; /* `run` has said why */
    return error_set_remedy(err, "choose sizes at which it succeeds; if it is meant to end so, "
                                 "record each with 'arcprof run' and name them as SIZE=FILE");
}

static bool record_one(struct sized_profiles *p, const struct sized_profile *profile,
                       const struct sized_command *command, struct error *err) {
    string_list argv = {0};
    struct buffer shown = {0};
    VEC_PUSH(&argv, "arcprof");
    VEC_PUSH(&argv, "run");
    for (size_t i = 0; i < command->run_options->count; i++)
        VEC_PUSH(&argv, command->run_options->items[i]);
    const char *const ours[] = {"--quiet", "--output", profile->path, "--"};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        VEC_PUSH(&argv, ours[i]);
    for (size_t i = 0; i < command->words->count; i++) {
        const char *word = with_size(&p->arena, command->words->items[i], profile->size_text);
        VEC_PUSH(&argv, word);
        buffer_printf(&shown, "%s%s", i ? " " : "", word);
    }
    VEC_PUSH(&argv, NULL);
    if (!command->is_quiet) {
        fputs("arcprof: running ", stderr);
        text_write_printable(stderr, buffer_text(&shown));
        fputs("\n", stderr);
    }
    int status = run_and_wait((char *const *)argv.items);
    bool ok = check_status(status, buffer_text(&shown), profile->size_text, err);
    buffer_free(&shown);
    VEC_FREE(&argv);
    return ok;
}

static bool check_words(const string_list *words, struct error *err) {
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->items[i], "{}"))
            return true;
    error_set_cause(err, words->count ? "the command has no {}, so every size would run the same"
                                      : "--sizes needs a command to run");
    return error_set_remedy(err, "put {} where the size goes: -- ./program --count {}");
}

/* Returns NULL on failure. */
static const char *make_folder(struct sized_profiles *p, const char *kept, struct error *err) {
    char *folder = kept ? arena_strdup(&p->arena, kept)
                        : arena_printf(&p->arena, "%s/arcprof-XXXXXX", cli_temporary_folder());
    if (kept ? mkdir(folder, 0777) != 0 && errno != EEXIST : !mkdtemp(folder)) {
        error_set_cause(err, "cannot make the folder %s: %s", folder, strerror(errno));
        error_set_remedy(err, "give --keep a folder that can be written");
        return NULL;
    }
    p->temporary_folder = kept ? NULL : folder;
    return folder;
}

bool sizes_record(struct sized_profiles *p, const struct sized_command *command,
                  struct error *err) {
    const char *folder =
        check_words(command->words, err) ? make_folder(p, command->folder, err) : NULL;
    bool ok = folder;
    for (size_t i = 0; ok && i < p->list.count; i++) {
        struct sized_profile *profile = &p->list.items[i];
        profile->path = arena_printf(&p->arena, "%s/%s.arc", folder, profile->size_text);
        ok = record_one(p, profile, command, err);
    }
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where) {
    (void)status, (void)kind, (void)where;
    return remove(path);
}

void sizes_discard_files(struct sized_profiles *p) {
    if (p->temporary_folder)
        nftw(p->temporary_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    p->temporary_folder = NULL;
}

void sizes_free(struct sized_profiles *p) {
    sizes_discard_files(p);
    VEC_FREE(&p->list);
    arena_free(&p->arena);
}
