#include "cli/cli.h"

#include "base/text.h"

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL};

const char *cli_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

/* In one write, so that the messages of a job's ranks do not mix within a line. */
static void print_line(const char *prefix, const char *text) {
    struct buffer line = {0};
    buffer_puts(&line, prefix);
    text_append_printable(&line, text);
    buffer_puts(&line, "\n");
    fputs(buffer_text(&line), stderr);
    buffer_free(&line);
}

int cli_fail(const struct error *err, int status) {
    print_line("arcprof: ", err->cause);
    if (err->remedy[0])
        print_line("  to fix: ", err->remedy);
    return status;
}

void cli_warn(const char *sentence) {
    print_line("arcprof: warning: ", sentence);
}

bool cli_parse(const struct command *command, int argc, char **argv, void *config,
               string_list *operands, int error_status, int *status) {
    struct error err;
    enum parse_result result = options_parse(command, argc, argv, config, operands, &err);
    if (result == PARSE_HELP)
        options_print_help(command, stdout);
    *status = result == PARSE_ERROR ? cli_fail(&err, error_status) : 0;
    return result == PARSE_OK;
}
