/* Usage: arcprof-generate FOLDER LINK_FOLDER
 * Writes the man pages, the completions and the drop-ins' links under FOLDER, laid out as they are
 * installed, and the build tree's own links in LINK_FOLDER. */
#include "generate.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void die(const char *path) {
    fprintf(stderr, "arcprof-generate: %s: %s\n", path, strerror(errno));
    exit(EXIT_ERROR);
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0755) != 0 && errno != EEXIST)
            die(path);
        *slash = '/';
    }
}

static FILE *create(char *path) {
    make_parents(path);
    FILE *out = fopen(path, "w");
    if (!out)
        die(path);
    return out;
}

static void finish(FILE *out, char *path) {
    if (ferror(out) || fclose(out) != 0)
        die(path);
    free(path);
}

static void make_link(char *path, const char *target) {
    make_parents(path);
    unlink(path);
    if (symlink(target, path) != 0)
        die(path);
    free(path);
}

static const struct {
    const char *path;
    void (*write)(FILE *out);
} files[] = {
    {"man/man1/arcprof.1", write_main_manual},
    {"bash-completion/completions/arcprof", write_bash_completion},
    {"zsh/site-functions/_arcprof", write_zsh_completion},
    {"fish/vendor_completions.d/arcprof.fish", write_fish_completion},
};

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: arcprof-generate FOLDER LINK_FOLDER\n", stderr);
        return EXIT_ERROR;
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *path = xasprintf("%s/share/%s", argv[1], files[i].path);
        FILE *out = create(path);
        files[i].write(out);
        finish(out, path);
    }
    for (const struct command *const *command = commands; *command; command++) {
        char *path = xasprintf("%s/share/man/man1/arcprof-%s.1", argv[1], (*command)->name);
        FILE *out = create(path);
        write_command_manual(*command, out);
        finish(out, path);
        const char *name = (*command)->link_name;
        if (name) {
            make_link(xasprintf("%s/libexec/arcprof/bin/%s", argv[1], name),
                      "../../../bin/arcprof");
            make_link(xasprintf("%s/%s", argv[2], name), "../../../arcprof");
        }
    }
    return 0;
}
