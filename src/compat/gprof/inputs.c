#include "compat/gprof/inputs.h"

#include "base/text.h"
#include "formats/formats.h"
#include "formats/gmon/resolve.h"
#include "model/merge.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum operand_kind { OPERAND_MISSING, OPERAND_ELF, OPERAND_WINDOWS, OPERAND_SCRIPT, OPERAND_OTHER };

static enum operand_kind kind_of(const char *path) {
    struct stat status;
    if (strcmp(path, "-") == 0)
        return OPERAND_OTHER;
    if (stat(path, &status) != 0)
        return OPERAND_MISSING;
    /* A pipe can be read only once, and is no executable. */
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char magic[5] = "";
    if (file) {
        magic[fread(magic, 1, 4, file)] = '\0';
        fclose(file);
    }
    return strcmp(magic, "\177ELF") == 0   ? OPERAND_ELF
           : text_starts_with(magic, "MZ") ? OPERAND_WINDOWS
           : text_starts_with(magic, "#!") ? OPERAND_SCRIPT
                                           : OPERAND_OTHER;
}

struct operand_reader {
    struct inputs *inputs;
    const struct gprof_settings *settings;
    const char *executable; /* NULL if the operands are all profiles */
    enum operand_kind kind;
    struct error *err;
};

static bool open_executable(const struct operand_reader *r, const char *profile) {
    struct inputs *inputs = r->inputs;
    if (inputs->gmon.files.count || inputs->binary)
        return true;
    if (r->settings->symbol_listing && r->kind != OPERAND_ELF) {
        inputs->gmon.target.has_short_counts = r->kind == OPERAND_WINDOWS;
        return true;
    }
    if (!r->executable) {
        error_set_cause(r->err, "%s is a gmon.out file, and no ELF executable comes before it",
                        profile);
        return error_set_remedy(r->err,
                                "name the program that wrote it first: "
                                "arcprof gprof PROGRAM %s",
                                profile);
    }
    if (!(inputs->binary = binary_open(r->executable, r->err))) {
        if (r->kind == OPERAND_SCRIPT)
            error_set_remedy(
                r->err, "name the program that this script starts; libtool keeps it in .libs/");
        else if (r->kind == OPERAND_WINDOWS)
            error_set_remedy(r->err, "list its symbols with nm, and give the list with -S");
        else if (r->kind == OPERAND_MISSING)
            error_set_remedy(r->err,
                             "name the program and its profile: arcprof gprof PROGRAM gmon.out");
        return false;
    }
    inputs->gmon.target = gmon_target_of(inputs->binary);
    return true;
}

static bool add_profile(const struct operand_reader *r, struct input *in) {
    struct inputs *inputs = r->inputs;
    if (!inputs->profile_count++)
        return formats_read(in, NULL, &inputs->profile, r->err);
    struct profile next;
    profile_init(&next);
    bool ok = formats_read(in, NULL, &next, r->err) &&
              profile_merge(&inputs->profile, &next, MERGE_COLLAPSE_UNITS, in->name, r->err) &&
              profile_finish(&inputs->profile, in->name, r->err);
    profile_free(&next);
    return ok;
}

static bool add_input(const struct operand_reader *r, struct input *in) {
    size_t size;
    const uint8_t *head = input_peek(in, &size);
    const char *format = formats_identify(head, size);
    /* After an executable, the gmon.out reader best explains a file that nothing recognizes. */
    bool is_gmon =
        format ? strcmp(format, "gmon") == 0 : r->executable || r->settings->symbol_listing;
    if (is_gmon ? r->inputs->profile_count : r->inputs->gmon.files.count) {
        error_set_cause(r->err,
                        "%s: offset 0: a gmon.out cannot be summed with a file of another format",
                        in->name);
        return error_set_remedy(r->err, "report on each kind by itself");
    }
    if (!is_gmon)
        return add_profile(r, in);
    return open_executable(r, in->name) &&
           gmon_parse_input(&r->inputs->gmon, in, r->settings->layout, r->err);
}

static bool explain_missing(const struct operand_reader *r, const char *path) {
    static const char *const starters[] = {"__monstartup", "monstartup", "_mcleanup", NULL};
    if (!open_executable(r, path))
        return false;
    struct binary *b = r->inputs->binary;
    if (b && !gmon_has_symbol_like(b, starters)) {
        error_set_cause(r->err, "there is no %s, and %s was not linked with -pg", path,
                        r->executable);
        return error_set_remedy(r->err, "use -pg both to compile and to link, and run the program; "
                                        "or profile it as it is, with 'arcprof run'");
    }
    error_set_cause(r->err, "there is no %s", path);
    return error_set_remedy(
        r->err,
        "run the program, built with -pg both to compile and to link. It writes gmon.out in "
        "its last working directory when it returns from main or calls exit; _exit, a crash "
        "or a signal writes none. 'arcprof run' keeps the profile however a program ends");
}

static bool read_file(const struct operand_reader *r, const char *path) {
    if (r->executable && kind_of(path) == OPERAND_MISSING && errno == ENOENT)
        return explain_missing(r, path);
    struct input in;
    if (!input_open(&in, path, r->err))
        return false;
    bool ok = add_input(r, &in);
    input_close(&in);
    return ok;
}

/* BSD's run time writes PROGRAM.gmon, but glibc's does not. */
static const char *default_profile(const struct operand_reader *r) {
    const char *own = arena_printf(&r->inputs->arena, "%s.gmon", text_base_name(r->executable));
    return r->settings->is_bsd && access(own, F_OK) == 0 ? own : "gmon.out";
}

bool inputs_read(struct inputs *inputs, const struct gprof_settings *settings,
                 const string_list *operands, struct error *err) {
    *inputs = (struct inputs){0};
    gmon_init(&inputs->gmon, (struct gmon_target){0});
    profile_init(&inputs->profile);
    const char *first = operands->count ? operands->items[0] : "a.out";
    struct operand_reader r = {inputs, settings, first, kind_of(first), err};
    if (r.kind == OPERAND_OTHER && operands->count)
        r.executable = NULL;
    size_t next = r.executable != NULL;
    if (next >= operands->count)
        return read_file(&r, default_profile(&r));
    for (; next < operands->count; next++)
        if (!read_file(&r, operands->items[next]))
            return false;
    return true;
}

void inputs_free(struct inputs *inputs) {
    binary_close(inputs->binary);
    gmon_free(&inputs->gmon);
    profile_free(&inputs->profile);
    arena_free(&inputs->arena);
}
