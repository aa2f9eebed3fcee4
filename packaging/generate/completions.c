/* Completion scripts for bash, zsh and fish. */
#include "generate.h"

#include <string.h>

#define FOR_EACH_COMMAND(command)                                                                  \
    for (const struct command *const *each = commands, *(command); ((command) = *each); each++)
#define FOR_EACH_OPTION(spec, command)                                                             \
    for (size_t i = 0; i < (command)->option_count; i++)                                           \
        for (const struct option_spec *(spec) = &(command)->options[i]; (spec) && (spec)->help;    \
             (spec) = NULL)

static bool has_choices(const struct option_spec *spec) {
    return spec->arg && strchr(spec->arg, '|');
}

static bool names_file(const struct option_spec *spec) {
    static const char *const signs[] = {"FILE", "OUT", "DIR", "PATH", "PROGRAM", "file", "dir"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(spec->arg, signs[i]))
            return true;
    return false;
}

/* Writes text that stands between single quotes, with a backslash before each of `special`. */
static void write_quoted(FILE *out, const char *text, const char *special) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

/* The choices that are literal words: in "auto|N", N is not one. */
static void write_choices(FILE *out, const char *choices) {
    for (const char *separator = ""; *choices;) {
        size_t length = strcspn(choices, "|");
        if (strspn(choices, "abcdefghijklmnopqrstuvwxyz0123456789_.-") == length ||
            (strspn(choices, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 1 && choices[1] >= 'a' &&
             choices[1] <= 'z')) {
            fprintf(out, "%s%.*s", separator, (int)length, choices);
            separator = " ";
        }
        choices += length + (choices[length] == '|');
    }
}

static void write_bash_command(FILE *out, const struct command *command) {
    fprintf(out, "    %s)\n        runs_program=%s\n        options='--help", command->name,
            command->operand_ends_options ? "1" : "");
    FOR_EACH_OPTION(spec, command) {
        if (spec->name)
            fprintf(out, " --%s%s", spec->name, spec->arg && !spec->arg_is_optional ? "=" : "");
        else
            fprintf(out, " -%c", spec->letter);
    }
    fputs("'\n        values=(", out);
    FOR_EACH_OPTION(spec, command) {
        char letter[] = {spec->letter, '\0'};
        const char *spellings[] = {spec->letter ? letter : NULL, spec->name};
        for (size_t dashes = 1; spec->arg && !spec->arg_is_optional && dashes <= 2; dashes++) {
            if (!spellings[dashes - 1])
                continue;
            fprintf(out, "\n            [%.*s%s]='", (int)dashes, "--", spellings[dashes - 1]);
            if (has_choices(spec))
                write_choices(out, spec->arg);
            fputc('\'', out);
        }
    }
    fputs("\n        ) ;;\n", out);
}

void write_bash_completion(FILE *out) {
    fputs("# shellcheck shell=bash\n"
          "_arcprof() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} options= runs_program= option= i\n"
          "    local -A values\n"
          "    COMPREPLY=()\n"
          "    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W 'help",
          out);
    FOR_EACH_COMMAND(command) {
        fprintf(out, " %s", command->name);
    }
    fputs("' -- \"$word\")\n        return\n    fi\n    case ${COMP_WORDS[1]} in\n", out);
    FOR_EACH_COMMAND(command) {
        write_bash_command(out, command);
    }
    fputs("    esac\n"
          "    # bash splits --name=value into three words.\n"
          "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
          "        case ${COMP_WORDS[i]} in\n"
          "        =) option=${COMP_WORDS[i - 1]} ;;\n"
          "        -*) option=${values[${COMP_WORDS[i]}]+${COMP_WORDS[i]}} ;;\n"
          "        *) [[ ! $option && $runs_program ]] && return; option= ;;\n"
          "        esac\n"
          "    done\n"
          "    [[ $word == = ]] && word=\n"
          "    if [[ $option ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"${values[$option]-}\" -- \"$word\")\n"
          "    elif [[ $word == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$word\")\n"
          "        [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null\n"
          "    elif [[ $runs_program && $word != */* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
          "    fi\n"
          "    return 0\n"
          "}\n"
          "complete -o default -F _arcprof arcprof\n",
          out);
}

static void write_zsh_option(FILE *out, const struct option_spec *spec, bool is_long) {
    if (is_long)
        fprintf(out, "        '*--%s%s[", spec->name,
                spec->arg ? (spec->arg_is_optional ? "=-" : "=") : "");
    else
        fprintf(out, "        '*-%c%s[", spec->letter,
                spec->arg ? (spec->arg_is_optional ? "-" : "+") : "");
    write_quoted(out, spec->help, "[]\\:");
    fputc(']', out);
    if (spec->arg) {
        fputs(spec->arg_is_optional ? "::" : ":", out);
        write_quoted(out, spec->arg, "\\:");
        fputs(has_choices(spec) ? ":(" : names_file(spec) ? ":_files" : ": ", out);
    }
    if (has_choices(spec)) {
        write_choices(out, spec->arg);
        fputc(')', out);
    }
    fputs("' \\\n", out);
}

void write_zsh_completion(FILE *out) {
    fputs("#compdef arcprof\n"
          "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
          "    local -a subcommands=(\n",
          out);
    FOR_EACH_COMMAND(command) {
        fprintf(out, "        '%s:", command->name);
        write_quoted(out, command->summary, "");
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command subcommands\n    return\nfi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    FOR_EACH_COMMAND(command) {
        fprintf(out, "%s)\n    _arguments -S \\\n", command->name);
        FOR_EACH_OPTION(spec, command) {
            if (spec->letter)
                write_zsh_option(out, spec, false);
            if (spec->name)
                write_zsh_option(out, spec, true);
        }
        fputs(command->operand_ends_options
                  ? "        '(-)1:program:_command_names -e' '*::arguments:_normal' ;;\n"
                  : "        '*:file:_files' ;;\n",
              out);
    }
    fputs("esac\n", out);
}

void write_fish_completion(FILE *out) {
    FOR_EACH_COMMAND(command) {
        fprintf(out, "complete -c arcprof -f -n __fish_use_subcommand -a %s -d '", command->name);
        write_quoted(out, command->summary, "\\");
        fputs("'\n", out);
        FOR_EACH_OPTION(spec, command) {
            fprintf(out, "complete -c arcprof -n '__fish_seen_subcommand_from %s'", command->name);
            if (spec->letter)
                fprintf(out, " -s '%c'", spec->letter);
            if (spec->name)
                fprintf(out, " -l %s", spec->name);
            if (spec->arg && !spec->arg_is_optional)
                fputs(names_file(spec) ? " -r" : " -x", out);
            if (has_choices(spec)) {
                fputs(" -a '", out);
                write_choices(out, spec->arg);
                fputc('\'', out);
            }
            fputs(" -d '", out);
            write_quoted(out, spec->help, "\\");
            fputs("'\n", out);
        }
    }
}
