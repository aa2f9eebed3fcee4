/* arcprof view: writes the browser view, and opens it. */
#include "base/text.h"
#include "cli/showing/html_file.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

struct view_config {
    struct reading_config reading;
    const char *output;
    bool no_source, sum;
};

#define FIELD(name) .offset = offsetof(struct view_config, name)

static const struct option_spec view_options[] = {
    {.name = "output",
     .letter = 'o',
     .arg = "OUT.html",
     .help = "Write the page here, and do not open it",
     .parse = parse_text,
     FIELD(output)},
    {.name = "no-source",
     .help = "Leave out source text and machine code",
     .parse = parse_flag,
     FIELD(no_source)},
    {.name = "sum",
     .help = "Add up two profiles instead of comparing them",
     .parse = parse_flag,
     FIELD(sum)},
    READING_SOURCE_OPTIONS(struct view_config),
};

static bool compares(const struct view_config *config, const string_list *inputs) {
    return inputs->count == 2 && !config->sum;
}

/* In the current folder, where a browser can read it even from a sandbox; failing that, in a new
 * temporary one. */
static char *default_output(const struct view_config *config, const string_list *inputs) {
    bool is_sum = inputs->count > 1 && !compares(config, inputs);
    const char *input = is_sum ? "-" : inputs->items[inputs->count - 1];
    const char *name = strcmp(input, "-") ? text_base_name(input) : DEFAULT_PROFILE;
    char *folder = xasprintf("%s/arcprof-XXXXXX", cli_temporary_folder());
    char *path = access(".", W_OK) != 0 && mkdtemp(folder) ? xasprintf("%s/%s.html", folder, name)
                                                           : xasprintf("%s.html", name);
    free(folder);
    return path;
}

/* The browser outlives us, so it keeps neither our terminal's signals nor our pipes. */
static bool start_detached(const char *program, char *argument) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid;
    char *argv[] = {(char *)program, argument, NULL};
    bool started = posix_spawnp(&pid, program, &actions, &attributes, argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return started;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static void open_in_browser(const char *path) {
    char *absolute = realpath(path, NULL);
    bool has_desktop = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    bool started =
        absolute && ((is_set("BROWSER") && start_detached(getenv("BROWSER"), absolute)) ||
                     (has_desktop && start_detached("xdg-open", absolute)));
    fputs(started ? "Opening it in your browser.\n"
                  : "No browser can be started here. Open the file in one, on any machine: it "
                    "needs nothing else.\nOr stay in this terminal: 'arcprof explore' shows the "
                    "same figures.\n",
          stderr);
    free(absolute);
}

static bool view(const struct view_config *config, const string_list *inputs, const char *output,
                 struct error *err) {
    if (!html_file_check(output, inputs, err))
        return false;
    struct reading r;
    struct reading_config reading = config->reading;
    reading.address_limit = &(struct address_limit){config->no_source ? 0 : HTML_INSTRUCTION_COSTS,
                                                    compares(config, inputs)};
    bool ok = compares(config, inputs)
                  ? reading_open_pair(&r, &reading, inputs->items[0], inputs->items[1], err)
                  : reading_open(&r, &reading, inputs, err);
    ok = ok &&
         html_file_write(&r, output, (struct html_options){.with_source = !config->no_source}, err);
    reading_free(&r);
    return ok;
}

static int run(const struct reading_config *reading, const string_list *files) {
    const struct view_config *config = (const void *)reading;
    const char *default_file = DEFAULT_PROFILE;
    const string_list inputs = files->count ? *files : (string_list){&default_file, 1, 1};
    char *output = config->output ? xstrdup(config->output) : default_output(config, &inputs);
    struct error err;
    bool ok = view(config, &inputs, output, &err);
    if (ok && !config->output)
        open_in_browser(output);
    free(output);
    return ok ? 0 : cli_fail(&err, EXIT_ERROR);
}

static int view_main(int argc, char **argv) {
    struct view_config config = {0};
    return reading_main(&view_command, argc, argv, &config.reading, run);
}

const struct command view_command = {
    .name = "view",
    .operands = "[FILE... | OLD NEW]",
    .summary = "Show a profile in a browser: flame graph, call graph and source",
    .details = "The page is one file that needs no server and no network. Without -o it is written "
               "to FILE.html in the current folder, and opened with $BROWSER or xdg-open. Two "
               "profiles are compared. More are added up, with a choice of rank or process in the "
               "page. The default is " DEFAULT_PROFILE ".",
    .options = view_options,
    .option_count = COUNT_OF(view_options),
    .main = view_main,
};
