#include "cli/options.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static bool bad_value(const struct option_spec *spec, const char *text, const char *wanted,
                      struct error *err) {
    if (spec->name)
        error_set_cause(err, "'%s' is not a value for --%s", text, spec->name);
    else
        error_set_cause(err, "'%s' is not a value for -%c", text, spec->letter);
    return error_set_remedy(err, "give %s", wanted);
}

bool parse_flag(const struct option_spec *spec, const char *text, void *field, struct error *err) {
    (void)spec, (void)text, (void)err;
    *(bool *)field = true;
    return true;
}

bool parse_yes_no(const struct option_spec *spec, const char *text, void *field,
                  struct error *err) {
    *(bool *)field = !text || strcmp(text, "yes") == 0;
    return *(bool *)field || strcmp(text, "no") == 0 || bad_value(spec, text, "yes or no", err);
}

bool parse_text(const struct option_spec *spec, const char *text, void *field, struct error *err) {
    (void)spec, (void)err;
    *(const char **)field = text;
    return true;
}

bool parse_list(const struct option_spec *spec, const char *text, void *field, struct error *err) {
    (void)spec, (void)err;
    VEC_PUSH((string_list *)field, text);
    return true;
}

bool parse_count(const struct option_spec *spec, const char *text, void *field, struct error *err) {
    char *end;
    errno = 0;
    *(uint64_t *)field = strtoull(text, &end, 10);
    return (*text >= '0' && *text <= '9' && !*end && !errno) ||
           bad_value(spec, text, "a whole number", err);
}

bool parse_percent(const struct option_spec *spec, const char *text, void *field,
                   struct error *err) {
    char *end;
    double value = strtod(text, &end);
    *(double *)field = value;
    return (end != text && !end[*end == '%'] && isfinite(value) && value >= 0) ||
           bad_value(spec, text, "a percentage such as 1% or 0.5", err);
}

bool parse_choice(const struct option_spec *spec, const char *text, void *field,
                  struct error *err) {
    const char *choice = spec->arg;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && memcmp(text, choice, length) == 0) {
            *(int *)field = position;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return bad_value(spec, text, spec->arg, err);
}

struct parser {
    const struct command *command;
    int argc, next;
    char **argv;
    char *config;
    struct error *err;
};

/* `attached` is the value that touched the option, or NULL. */
static enum parse_result apply(struct parser *parser, const struct option_spec *spec,
                               const char *word, const char *attached) {
    if (!spec) {
        if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0)
            return PARSE_HELP;
        error_set_cause(parser->err, "unknown option %s", word);
    } else if (attached && !spec->arg) {
        error_set_cause(parser->err, "--%s takes no value", spec->name);
    } else if (!attached && spec->arg && !spec->arg_is_optional && parser->next == parser->argc) {
        error_set_cause(parser->err, "%s needs a value (%s)", word, spec->arg);
    } else {
        if (!attached && spec->arg && !spec->arg_is_optional)
            attached = parser->argv[parser->next++];
        void *field = parser->config + spec->offset;
        return spec->parse(spec, attached, field, parser->err) ? PARSE_OK : PARSE_ERROR;
    }
    error_set_remedy(parser->err, "see 'arcprof %s --help'", parser->command->name);
    return PARSE_ERROR;
}

static const struct option_spec *find_name(const struct command *command, const char *name,
                                           size_t length) {
    const struct option_spec *longer = NULL;
    size_t longer_count = 0;
    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *spec = &command->options[i];
        if (!spec->name || strncmp(spec->name, name, length) != 0)
            continue;
        if (!spec->name[length])
            return spec;
        longer = spec;
        longer_count++;
    }
    return command->accepts_prefixes && longer_count == 1 ? longer : NULL;
}

static enum parse_result parse_name(struct parser *parser, const char *word) {
    const char *name = word + 2;
    size_t length = strcspn(name, "=");
    const struct option_spec *found = find_name(parser->command, name, length);
    return apply(parser, found, word, name[length] ? name + length + 1 : NULL);
}

static enum parse_result parse_letters(struct parser *parser, const char *word) {
    for (const char *at = word + 1; *at; at++) {
        const struct option_spec *found = NULL;
        for (size_t i = 0; i < parser->command->option_count && !found; i++)
            if (parser->command->options[i].letter == *at)
                found = &parser->command->options[i];
        bool takes_rest = found && found->arg;
        const char option[] = {'-', *at, '\0'};
        enum parse_result result =
            apply(parser, found, option, takes_rest && at[1] ? at + 1 : NULL);
        if (result != PARSE_OK || takes_rest)
            return result;
    }
    return PARSE_OK;
}

enum parse_result options_parse(const struct command *command, int argc, char **argv, void *config,
                                string_list *operands, struct error *err) {
    struct parser parser = {command, argc, 1, argv, config, err};
    for (size_t i = 0; i < command->option_count; i++) {
        const struct option_spec *spec = &command->options[i];
        if (spec->default_text &&
            !spec->parse(spec, spec->default_text, parser.config + spec->offset, err))
            return PARSE_ERROR;
    }
    enum parse_result result = PARSE_OK;
    for (bool options_ended = false; parser.next < argc && result == PARSE_OK;) {
        const char *word = argv[parser.next++];
        if (options_ended || word[0] != '-' || !word[1]) {
            VEC_PUSH(operands, word);
            options_ended |= command->operand_ends_options;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            result = word[1] == '-' ? parse_name(&parser, word) : parse_letters(&parser, word);
        }
    }
    return result;
}

static void print_option(const struct option_spec *spec, FILE *out) {
    enum { HELP_COLUMN = 30 };
    int column = spec->letter ? fprintf(out, "  -%c%s", spec->letter, spec->name ? ", " : "")
                              : fprintf(out, "      ");
    if (spec->name)
        column += fprintf(out, "--%s", spec->name);
    if (spec->arg && spec->arg_is_optional)
        column += fprintf(out, "[%s%s]", spec->name ? "=" : "", spec->arg);
    else if (spec->arg)
        column += fprintf(out, "%s%s", spec->name ? "=" : " ", spec->arg);
    if (column >= HELP_COLUMN - 1) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s%s", HELP_COLUMN - column, "", spec->help);
    if (spec->default_text)
        fprintf(out, " [%s]", spec->default_text);
    fputc('\n', out);
}

void options_print_help(const struct command *command, FILE *out) {
    fprintf(out, "Usage: arcprof %s [OPTION...] %s\n%s.\n\n", command->name, command->operands,
            command->summary);
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].help)
            print_option(&command->options[i], out);
    if (command->details)
        fprintf(out, "\n%s\n", command->details);
}
