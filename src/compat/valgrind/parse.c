/* Gathers options from where Valgrind looks for them, and respells them for the option table. */
#include "base/io/input.h"
#include "base/text.h"
#include "compat/valgrind/options.h"

#include <sys/stat.h>
#include <unistd.h>

#define WITHIN(offset, member)                                                                     \
    ((offset)-offsetof(struct valgrind_config, member) <                                           \
     sizeof((struct valgrind_config *)0)->member)

/* In Callgrind these act at their place among the options, so a later one can undo them. */
static const struct {
    const char *start, *implied;
} implications[] = {{"--toggle-collect=", "--collect-atstart=no"},
                    {"--I1=", "--cache-sim=yes"},
                    {"--D1=", "--cache-sim=yes"},
                    {"--LL=", "--cache-sim=yes"},
                    {"--L2=", "--cache-sim=yes"},
                    {"--simulate-wb=", "--cache-sim=yes"},
                    {"--simulate-hwpref=", "--cache-sim=yes"},
                    {"--cacheuse=", "--cache-sim=yes"},
                    {"--cacheuse=yes", "--dump-instr=yes"}};

static const char *const numbered[] = {"--separate-recs", "--separate-callers", "--fn-group"};

/* As in Valgrind, quotes of either kind keep blanks in a word, and nothing is escaped. */
static void split_words(struct arena *arena, const char *text, string_list *words) {
    static const char blanks[] = " \t\r\n";
    while (*(text += strspn(text, blanks))) {
        if (*text == '#') {
            text += strcspn(text, "\n");
            continue;
        }
        struct buffer word = {0};
        char quote = 0;
        for (; *text && (quote || !strchr(blanks, *text)); text++) {
            if (quote ? *text == quote : *text == '\'' || *text == '"')
                quote = (char)(quote ? 0 : *text);
            else
                buffer_append(&word, text, 1);
        }
        if (quote)
            cli_warn(arena_printf(arena,
                                  "A quote in .valgrindrc or VALGRIND_OPTS is not closed, so this "
                                  "is taken as one option: %s",
                                  buffer_text(&word)));
        if (word.count)
            VEC_PUSH(words, arena_strndup(arena, word.items, word.count));
        buffer_free(&word);
    }
}

static void read_options_file(struct arena *arena, const char *path, string_list *words) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    /* It can name files to overwrite, so it must be the user's own. */
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_mode & S_IWOTH) {
        cli_warn(arena_printf(arena,
                              "%s is not read: it must be a file of yours that others "
                              "cannot write to.",
                              path));
        return;
    }
    struct input in;
    struct error err;
    if (!input_open(&in, path, &err)) {
        cli_warn(err.cause);
        return;
    }
    size_t length;
    for (const char *line; (line = input_line(&in, &length));)
        split_words(arena, line, words);
    input_close(&in);
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void gather_standing_options(struct arena *arena, string_list *words) {
    const char *home = getenv("HOME"), *variable = getenv("VALGRIND_OPTS");
    const char *home_file = home ? arena_printf(arena, "%s/.valgrindrc", home) : "";
    read_options_file(arena, home_file, words);
    split_words(arena, variable ? variable : "", words);
    if (!is_same_file(home_file, "./.valgrindrc"))
        read_options_file(arena, "./.valgrindrc", words);
}

/* Takes the tool from --TOOL:option, and turns --separate-recs3=f into --separate-recsN=3=f.
 * Returns NULL for another tool's option. */
static const char *respell(struct valgrind_config *config, const char *word) {
    if (strcmp(word, "--help-debug") == 0 || strcmp(word, "--help-dyn-options") == 0)
        return "--help";
    size_t prefix = strcspn(word, ":=");
    if (text_starts_with(word, "--") && word[prefix] == ':') {
        if (strlen(config->tool) != prefix - 2 || !text_starts_with(word + 2, config->tool))
            return NULL;
        word = arena_printf(&config->arena, "--%s", word + prefix + 1);
    }
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        const char *rest = text_starts_with(word, numbered[i]) ? word + strlen(numbered[i]) : "";
        if (*rest >= '0' && *rest <= '9')
            return arena_printf(&config->arena, "%sN=%s", numbered[i], rest);
    }
    return word;
}

/* What the table's parser would let pass: a value in the next word, and another tool's option. */
static bool check_word(const struct valgrind_config *config, const char *word, struct error *err) {
    if (word[0] != '-' || !word[1])
        return error_set_cause(err, "'%s', in .valgrindrc or VALGRIND_OPTS, is not an option",
                               word);
    int length = (int)strcspn(word, "=");
    for (size_t i = 0; word[1] == '-' && i < valgrind_command.option_count; i++) {
        const struct option_spec *spec = &valgrind_command.options[i];
        if (!spec->name || (int)strlen(spec->name) != length - 2 ||
            !text_starts_with(word + 2, spec->name))
            continue;
        if (spec->arg && !spec->arg_is_optional && !word[length]) {
            error_set_cause(err, "%s needs a value", word);
            return error_set_remedy(err, "write %s=%s", word, spec->arg);
        }
        if (config->is_cachegrind ? WITHIN(spec->offset, callgrind)
                                  : WITHIN(spec->offset, cachegrind)) {
            const char *owner = config->is_cachegrind ? "callgrind" : "cachegrind";
            error_set_cause(err, "%.*s is not an option of %s", length, word, config->tool);
            return error_set_remedy(err, "use --tool=%s, or write --%s:%s to have it passed over",
                                    owner, owner, word + 2);
        }
    }
    return true;
}

static bool choose_tool(struct valgrind_config *config, const string_list *words,
                        struct error *err) {
    bool only_asks = !*config->program, is_named = false;
    config->tool = "memcheck";
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (text_starts_with(word, "--tool=")) {
            config->tool = word + strlen("--tool=");
            is_named = true;
        }
        only_asks |=
            !strcmp(word, "--version") || text_starts_with(word, "--help") || !strcmp(word, "-h");
    }
    config->is_cachegrind = strcmp(config->tool, "cachegrind") == 0;
    if (config->is_cachegrind || strcmp(config->tool, "callgrind") == 0 || (only_asks && !is_named))
        return true;
    config->is_other_tool = true;
    error_set_cause(err,
                    "this is arcprof, which stands in for Callgrind and Cachegrind, not for %s",
                    config->tool);
    return error_set_remedy(err, "add --tool=callgrind or --tool=cachegrind; for other tools, put "
                                 "Valgrind itself (https://valgrind.org) later on PATH");
}

static bool respell_all(struct valgrind_config *config, const string_list *given,
                        string_list *words, struct error *err) {
    VEC_PUSH(words, "valgrind");
    for (size_t i = 0; i < given->count; i++) {
        const char *word = respell(config, given->items[i]);
        if (!word)
            continue;
        if (!check_word(config, word, err))
            return false;
        VEC_PUSH(words, word);
        for (size_t k = 0; !config->is_cachegrind && k < COUNT_OF(implications); k++)
            if (text_starts_with(word, implications[k].start))
                VEC_PUSH(words, implications[k].implied);
    }
    return true;
}

enum parse_result valgrind_parse(int argc, char **argv, struct valgrind_config *config,
                                 struct error *err) {
    string_list given = {0}, words = {0}, operands = {0};
    config->machine.cpu = CPU_UNCHOSEN;
    int next = 1, end = 1;
    while (next < argc && argv[next][0] == '-' && argv[next][1] && strcmp(argv[next++], "--") != 0)
        if (text_starts_with(argv[end++], "--command-line-only="))
            config->command_line_only = text_ends_with(argv[end - 1], "=yes");
    if (!config->command_line_only)
        gather_standing_options(&config->arena, &given);
    for (int i = 1; i < end; i++)
        VEC_PUSH(&given, argv[i]);
    config->program = argv + next;
    enum parse_result result = PARSE_ERROR;
    if (choose_tool(config, &given, err) && respell_all(config, &given, &words, err))
        result = options_parse(&valgrind_command, (int)words.count, (char **)words.items, config,
                               &operands, err);
    VEC_FREE(&given);
    VEC_FREE(&words);
    VEC_FREE(&operands);
    return result;
}

void valgrind_config_free(struct valgrind_config *config) {
    VEC_FREE(&config->callgrind.rules.list);
    arena_free(&config->arena);
}
