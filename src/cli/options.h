/* One table of options drives a command's parsing, its --help, its man page and completions. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#include <stdio.h>

struct option_spec;

/* Stores `text` (NULL for an option without a value) in `field`. */
typedef bool option_parser(const struct option_spec *spec, const char *text, void *field,
                           struct error *err);

struct option_spec {
    const char *name;         /* without the dashes; NULL if there is only a letter */
    char letter;              /* 0 if there is only a name */
    const char *arg;          /* the value's name in the help, or its choices as "a|b"; or NULL */
    bool arg_is_optional;     /* the value must then touch the option: -pVALUE, --name=VALUE */
    const char *default_text; /* goes through `parse` before the command line does */
    const char *help;         /* NULL hides the option */
    option_parser *parse;
    size_t offset; /* of the field in the command's configuration */
};

struct command {
    const char *name;
    const char *operands; /* for the usage line: "[FILE...]" */
    const char *summary;  /* one line, no full stop */
    const char *details;  /* more paragraphs for --help and the man page, or NULL */
    const struct option_spec *options;
    size_t option_count;
    const char *link_name;     /* of a drop-in: the name that chooses it through a link */
    bool operand_ends_options; /* the first operand starts another program's command line */
    bool accepts_prefixes;     /* as getopt_long() does: --fla for --flat, if it fits no other */
    /* argv[0] is the command's name. Returns the exit status. */
    int (*main)(int argc, char **argv);
};

typedef VEC(const char *) string_list;

option_parser parse_flag;    /* bool: sets it */
option_parser parse_yes_no;  /* bool */
option_parser parse_text;    /* const char * */
option_parser parse_list;    /* string_list: the option may repeat */
option_parser parse_count;   /* uint64_t */
option_parser parse_percent; /* double: "1.5" or "1.5%" gives 1.5 */
option_parser parse_choice;  /* int or enum: the position of the value in `arg` */

enum parse_result { PARSE_OK, PARSE_HELP, PARSE_ERROR };

/* Fills `config`, which starts zeroed, from the defaults and then from argv[1...], and appends the
 * operands to `operands`. -h and --help, unless the table takes them, give PARSE_HELP. */
enum parse_result options_parse(const struct command *command, int argc, char **argv, void *config,
                                string_list *operands, struct error *err);
void options_print_help(const struct command *command, FILE *out);
