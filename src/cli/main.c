/* Chooses the command: by the name of the link that started us, or by the first argument. */
#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <string.h>

static void print_commands(FILE *out) {
    fputs("Usage: arcprof COMMAND [OPTION...] [ARGUMENT...]\n"
          "A call-graph profiler. Start with 'arcprof run ./program'.\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-20s%s\n", (*command)->name, (*command)->summary);
    fputs("\n'arcprof COMMAND --help' lists a command's options.\n", out);
}

static int dispatch(int argc, char **argv) {
    const char *started_as = text_base_name(argv[0]);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->link_name && strcmp((*command)->link_name, started_as) == 0)
            return (*command)->main(argc, argv);
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_ERROR;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("arcprof " ARCPROF_VERSION);
        return 0;
    }
    bool wants_help =
        !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (wants_help && argc == 2) {
        print_commands(stdout);
        return 0;
    }
    const char *name = argv[1 + wants_help];
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        if (!wants_help)
            return (*command)->main(argc - 1, argv + 1);
        options_print_help(*command, stdout);
        return 0;
    }
    struct error err;
    error_set_cause(&err, "unknown command '%s'", name);
    error_set_remedy(
        &err, "to profile a program use 'arcprof run %s'; 'arcprof --help' lists the rest", name);
    return cli_fail(&err, EXIT_ERROR);
}

int main(int argc, char **argv) {
    int status = argc > 0 ? dispatch(argc, argv) : EXIT_ERROR;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error err;
    error_set_cause(&err, "cannot write standard output: %s", strerror(errno ? errno : EIO));
    error_set_remedy(&err, "check where it goes");
    return cli_fail(&err, EXIT_ERROR);
}
