/* Man pages, in the man macros of roff. */
#include "generate.h"

#include <ctype.h>
#include <string.h>

static void write_escaped(FILE *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\\')
            fputs("\\e", out);
        else if (text[i] == '-')
            fputs("\\-", out);
        else if (text[i] == '\'')
            fputs("\\(aq", out);
        else if (text[i] == '.' && i == 0)
            fputs("\\&.", out);
        else
            fputc(text[i] == '\n' ? ' ' : text[i], out);
    }
}

static void write_text(FILE *out, const char *before, const char *text, const char *after) {
    fputs(before, out);
    write_escaped(out, text, strlen(text));
    fputs(after, out);
}

/* Blank lines part paragraphs, and indented lines keep their layout. */
static void write_paragraphs(FILE *out, const char *text) {
    bool verbatim = false;
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (verbatim != (*text == ' '))
            fputs((verbatim = !verbatim) ? ".nf\n" : ".fi\n", out);
        write_escaped(out, text, length);
        fputs(length ? "\n" : ".PP\n", out);
        text += length + (text[length] == '\n');
    }
    if (verbatim)
        fputs(".fi\n", out);
}

static void write_title(FILE *out, const char *name, const char *summary) {
    fputs(".TH ", out);
    for (const char *at = name; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fputs(" 1 \"\" \"arcprof " ARCPROF_VERSION "\" \"arcprof manual\"\n", out);
    write_text(out, ".SH NAME\n", name, " \\- ");
    write_text(out, "", summary, "\n");
}

static void write_option(FILE *out, const struct option_spec *spec) {
    fputs(".TP\n", out);
    if (spec->letter)
        fprintf(out, "\\fB\\-%c\\fR%s", spec->letter, spec->name ? ", " : "");
    if (spec->name)
        write_text(out, "\\fB\\-\\-", spec->name, "\\fR");
    if (spec->arg && spec->arg_is_optional)
        write_text(out, spec->name ? "[=\\fI" : "[\\fI", spec->arg, "\\fR]");
    else if (spec->arg)
        write_text(out, spec->name ? "=\\fI" : " \\fI", spec->arg, "\\fR");
    write_text(out, "\n", spec->help, ".\n");
    if (spec->default_text)
        write_text(out, "The default is \\fB", spec->default_text, "\\fR.\n");
}

void write_command_manual(const struct command *command, FILE *out) {
    char *name = xasprintf("arcprof-%s", command->name);
    write_title(out, name, command->summary);
    free(name);
    write_text(out, ".SH SYNOPSIS\n\\fBarcprof ", command->name, "\\fR [OPTION...] ");
    write_text(out, "", command->operands, "\n");
    write_text(out, ".SH DESCRIPTION\n", command->summary, ".\n");
    if (command->details) {
        fputs(".PP\n", out);
        write_paragraphs(out, command->details);
    }
    if (command->link_name)
        write_text(out, ".PP\nA link to arcprof that is named \\fB", command->link_name,
                   "\\fR runs this command.\n");
    fputs(".SH OPTIONS\n", out);
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].help)
            write_option(out, &command->options[i]);
    fputs(".SH SEE ALSO\n.BR arcprof (1)\n", out);
}

void write_main_manual(FILE *out) {
    write_title(out, "arcprof", "call-graph profiler");
    fputs(".SH SYNOPSIS\n\\fBarcprof\\fR COMMAND [OPTION...] [ARGUMENT...]\n.SH DESCRIPTION\n",
          out);
    write_paragraphs(out, "arcprof tells what each function and line of an unmodified program "
                          "costs, who calls whom and how often.\n"
                          "It also reads the profiles of gprof, Callgrind, Cachegrind and pprof.\n"
                          "\n"
                          "    arcprof run ./program\n"
                          "    arcprof report\n"
                          "    arcprof view\n");
    fputs(".SH COMMANDS\n", out);
    for (const struct command *const *command = commands; *command; command++) {
        write_text(out, ".TP\n\\fB", (*command)->name, "\\fR\n");
        write_text(out, "", (*command)->summary, ".\n");
        write_text(out, "See \\fBarcprof\\-", (*command)->name, "\\fR(1).\n");
    }
    fputs(".SH EXIT STATUS\n", out);
    write_paragraphs(out, "A command that runs a program exits as the program did; 125, 126 and "
                          "127 are its own failures, as with env.\n"
                          "The others exit with 0, with 1 for a failed gate and with 2 for an "
                          "error.\n"
                          "A drop-in exits as the tool that it replaces does.\n");
    fputs(".SH FILES\n.TP\n.I " DEFAULT_PROFILE "\n"
          "The profile that is written and read when no other is named.\n"
          "A new run keeps the last one as\n.IR " DEFAULT_PROFILE ".old .\n"
          ".TP\n.I PREFIX/libexec/arcprof/bin\n"
          "Links with the names of the tools that arcprof replaces.\n"
          "Put this folder first on PATH to use them.\n"
          ".TP\n.I PREFIX/share/doc/arcprof\n"
          "The guides and the reference.\n",
          out);
}
