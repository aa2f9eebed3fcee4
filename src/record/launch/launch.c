#include "record/launch/launch.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "cpu/host.h"
#include "process/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4, HEAD_SIZE = 256 };

static bool check_loader(struct launch *l, const char *path, struct error *err) {
    struct binary *b = binary_open(path, err);
    if (!b)
        return error_set_remedy(err, "build or copy the program again");
    const struct binary_info *info = binary_info(b);
    bool ok = false;
    if (info->type != ET_EXEC && info->type != ET_DYN) {
        error_set_cause(err, "cannot run %s: it is not a linked program", path);
        error_set_remedy(err, "link it first");
    } else if (info->interpreter && access(info->interpreter, R_OK) != 0) {
        l->failure = LAUNCH_NOT_FOUND;
        error_set_cause(err, "cannot run %s: its loader %s is missing", path, info->interpreter);
        error_set_remedy(err, "install the C library that it was built for");
    } else {
        ok = true;
    }
    binary_close(b);
    return ok;
}

static bool check_elf(struct launch *l, const char *path, const char *head, struct error *err) {
    Elf64_Ehdr header;
    memcpy(&header, head, sizeof header);
    bool is_for_host =
        header.e_machine == host_cpu.elf_machine || header.e_machine == host_cpu.elf_machine_32;
    if (is_for_host && header.e_ident[EI_CLASS] == ELFCLASS32) {
        error_set_cause(err, "cannot count %s: it is a 32-bit program", path);
        return error_set_remedy(err, "build it for %s, without -m32", host_cpu.name);
    }
    if (!is_for_host && header.e_machine != EM_NONE) {
        error_set_cause(err, "cannot run %s: it is built for another processor than %s", path,
                        host_cpu.name);
        return error_set_remedy(err, "build it for %s, or use 'arcprof sample' on its machine",
                                host_cpu.name);
    }
    return check_loader(l, path, err);
}

/* The kernel refuses such a file, and shells, env and Valgrind then give it to /bin/sh. */
static bool is_bare_script(const char *path) {
    char head[HEAD_SIZE] = {0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return !memchr(head, '\0', size) && memcmp(head, "#!", 2) != 0 &&
           memcmp(head, ELFMAG, SELFMAG) != 0;
}

/* Follows #! lines to the ELF file that will run. */
static bool check_format(struct launch *l, const char *path, int depth, struct error *err) {
    char head[HEAD_SIZE + 1] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_SIZE);
    if (size < 0) {
        error_set_cause(err, "cannot read %s: %s", path, strerror(errno));
        error_set_remedy(err, "a program must be readable to be counted");
    }
    if (fd >= 0)
        close(fd);
    if (size < 0)
        return false;
    if (memcmp(head, ELFMAG, SELFMAG) == 0)
        return check_elf(l, path, head, err);
    char *interpreter = head + 2 + strspn(head + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (!text_starts_with(head, "#!") || !*interpreter || depth == MAX_INTERPRETERS) {
        error_set_cause(err, "cannot run %s: it is neither an ELF program nor a #! script", path);
        return error_set_remedy(err, "put the program that runs it before it");
    }
    if (access(interpreter, X_OK) == 0)
        return check_format(l, interpreter, depth + 1, err);
    l->failure = errno == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_EXECUTE;
    error_set_cause(err, "cannot run %s: its interpreter %s: %s", path, interpreter,
                    strerror(errno));
    return error_set_remedy(err, text_ends_with(interpreter, "\r")
                                     ? "convert its line endings from CRLF to LF"
                                     : "correct its #! line");
}

bool launch_prepare(struct launch *l, const char *name, struct error *err) {
    l->failure = LAUNCH_OUR_FAULT;
    if (!ARCPROF_HAS_ENGINE) {
        error_set_cause(err,
                        "this build of arcprof has no engine: there is none for its processor, or "
                        "it was made with -DARCPROF_ENGINE=OFF");
        return error_set_remedy(err, "use 'arcprof sample'");
    }
    if (!descriptors_suffice(err))
        return false;
    int number;
    l->program = program_find(name, &number, err);
    l->failure = !l->program && number == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_EXECUTE;
    if (l->program && is_bare_script(l->program)) {
        l->script = l->program;
        l->program = xstrdup(_PATH_BSHELL);
    }
    if (!l->program || !check_format(l, l->program, 0, err))
        return false;
    l->failure = LAUNCH_OUR_FAULT;
    const char *engine = getenv("ARCPROF_CHECKED") ? "arcprof-engine-checked" : "arcprof-engine";
    l->engine = program_find_own_part(engine, err);
    return l->engine != NULL;
}

void launch_free(struct launch *l) {
    free(l->program);
    free(l->script);
    free(l->engine);
    VEC_FREE(&l->kept);
}

void launch_keep_output(struct launch *l, const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0)
        VEC_PUSH(&l->kept, STDOUT_FILENO);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            VEC_PUSH(&l->kept, (int)strtol(path + strlen(folders[i]), NULL, 10));
}

/* With a standard stream closed, a new descriptor could take its place. */
static int above_standard_streams(int fd) {
    if (fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static bool start_recorder(struct launch *l, struct recording *recording,
                           const struct recorder_client *client, struct session_file *file,
                           uint64_t block, struct error *err) {
    int ready[2];
    if (pipe(ready) != 0)
        return error_set_cause(err, "cannot start the recorder: %s", strerror(errno));
    ready[0] = above_standard_streams(ready[0]);
    ready[1] = above_standard_streams(ready[1]);
    VEC_PUSH(&l->kept, file->fd);
    VEC_PUSH(&l->kept, ready[1]);
    pid_t root = getpid();
    fflush(NULL);
    if (detach(&l->kept))
        recorder_main(recording, client, *file, block, root, ready[1]);
    close(ready[1]);
    char byte;
    ssize_t got = TEMP_FAILURE_RETRY(read(ready[0], &byte, 1));
    close(ready[0]);
    if (got == 1)
        return true;
    error_set_cause(err, "cannot start the recorder's process");
    return error_set_remedy(err, "check the limits on processes and memory (ulimit -a)");
}

static bool describe_root(const struct launch *l, const struct session_file *file, uint64_t block,
                          bool instrument, struct error *err) {
    struct process_block *root = session_map(file, block, sizeof *root);
    if (!root)
        return error_set_cause(err, "cannot map the counters' memory file: %s", strerror(errno));
    snprintf(root->program, sizeof root->program, "%s", l->program);
    root->instrument = instrument ? INSTRUMENT_ON : INSTRUMENT_OFF;
    munmap(root, sizeof *root);
    return true;
}

void launch_start(struct launch *l, struct recording *recording,
                  const struct recorder_client *client, char *const *argv, struct error *err) {
    struct session_file file;
    if (!session_file_create(&file, &recording->engine, err))
        return;
    file.fd = above_standard_streams(file.fd);
    uint64_t block = session_take_block(&file);
    if (!describe_root(l, &file, block, recording->instruments_at_start, err) ||
        !start_recorder(l, recording, client, &file, block, err))
        return;
    char edges[HANDOVER_LENGTH];
    handover_spell(edges, block, file.fd);
    const char *name = text_base_name(l->engine);
    char *path =
        xasprintf("%.*s%.*s%s", (int)(name - l->engine), l->engine, HANDOVER_LENGTH, edges, name);
    VEC(char *) words = {0};
    VEC_PUSH(&words, l->script ? l->program : *argv);
    if (l->script)
        VEC_PUSH(&words, l->script);
    while (*argv++)
        VEC_PUSH(&words, *argv);
    execv(path, words.items);
    error_set_cause(err, "cannot start %s: %s", l->engine, strerror(errno));
    VEC_FREE(&words);
    free(path);
}
