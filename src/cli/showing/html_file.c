#include "cli/showing/html_file.h"

#include "base/io/output.h"
#include "base/text.h"
#include "cli/showing/code_store.h"

#include <sys/stat.h>

static bool check_not_input(const char *output, const string_list *inputs, struct error *err) {
    struct stat out, in;
    for (size_t i = 0; i < inputs->count && stat(output, &out) == 0; i++)
        if (stat(inputs->items[i], &in) == 0 && S_ISREG(in.st_mode) && in.st_dev == out.st_dev &&
            in.st_ino == out.st_ino) {
            error_set_cause(err, "%s is the profile that is being read", output);
            return error_set_remedy(err, "give the page another name, such as profile.html");
        }
    return true;
}

static void print_sources(const struct html_contents *contents) {
    enum { MOST_NAMED = 3 };
    size_t count = contents->sources.count;
    if (!count) {
        fputs("It holds no source text", stderr);
    } else {
        fprintf(stderr, "It holds source text from %zu file%s (", count, count == 1 ? "" : "s");
        for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
            fputs(i ? ", " : "", stderr);
            text_write_printable(stderr, text_base_name(contents->sources.items[i]));
        }
        fputs(count > MOST_NAMED ? ", ...)" : ")", stderr);
    }
    if (contents->has_machine_code)
        fputs(count ? " and machine code" : ", but machine code", stderr);
    fputs(count || contents->has_machine_code ? "; --no-source leaves that out.\n" : ".\n", stderr);
    if (contents->missing_sources)
        fprintf(stderr,
                "%zu of your source files could not be found; --source-path or --prefix-map can "
                "lead to them.\n",
                contents->missing_sources);
}

static void print_summary(const char *path, const struct html_contents *contents) {
    struct stat file;
    if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
        fputs("Wrote ", stderr);
        text_write_printable(stderr, path);
        fprintf(stderr, " (%.1f MB). ", (double)file.st_size / 1e6);
    }
    print_sources(contents);
    if (contents->pruned)
        fputs("To keep the page small, the cheapest functions, calls and lines are left out or "
              "summed as \"(smaller)\".\n",
              stderr);
}

bool html_file_check(const char *path, const string_list *inputs, struct error *err) {
    return html_check_viewer(err) && check_not_input(path, inputs, err) && output_check(path, err);
}

bool html_file_write(struct reading *r, const char *path, struct html_options options,
                     struct error *err) {
    struct output out;
    if (!output_open(&out, path, 0666, err))
        return false;
    struct machine_code code = code_store_open(&r->subject, false);
    options.subject = &r->subject;
    options.query = r->query;
    options.code = &code;
    struct html_contents contents = html_write(out.stream, &options);
    bool ok = output_commit(&out, err);
    if (ok)
        print_summary(path, &contents);
    VEC_FREE(&contents.sources);
    code_store_close(&code);
    return ok;
}
