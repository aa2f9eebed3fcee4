/* The files whose code the processes of one recording mapped, and the code that they generated.
 * Each file is opened once, however many processes map it and by whatever path. */
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "process/generated.h"
#include "process/mapped_file.h"
#include "symbols/binary.h"

/* Exactly one of `binary`, `problem` and `names` is set. */
struct code_file {
    uint32_t index; /* in code_files.all */
    char *path;
    struct binary *binary;
    char *problem; /* why the file could not be read */

    struct generated_names *names;
    pid_t pid;                   /* that generated the code */
    struct code_file *inherited; /* the code that it had from its parent, or NULL */
};

struct code_files {
    VEC(struct code_file *) all;
    /* In both, the value is the file's index plus 1, or -1 if it holds no ELF object. */
    struct table by_identity;
    struct table by_name; /* a path, and a build id or none: the latest such file */
    struct strings strings;
    struct code_file *vdso;
    uint64_t copied_bytes;
};

/* It also takes over SIGBUS, so that a file that is cut short while it is mapped reads as zeros. */
void code_files_init(struct code_files *files);
/* Closes the binaries, which stores what was read from them in the user's cache. */
void code_files_free(struct code_files *files);

/* Whether code_files_open() can do without the process. */
bool code_files_know(struct code_files *files, const struct file_identity *identity);
/* NULL if the file holds no ELF object, so that its code counts as generated. */
struct code_file *code_files_open(struct code_files *files, const struct mapped_file *mapped);
/* The kernel's code in every 64-bit process. With `image` NULL, it is taken from our own. */
struct code_file *code_files_vdso(struct code_files *files, const void *image, size_t size);
/* For one process image; see generated_names_init(). `inherited` may be NULL. */
struct code_file *code_files_add_generated(struct code_files *files, pid_t pid, pid_t own_pid,
                                           struct code_file *inherited);

/* A run-time address less the file's own, for a mapping of it. False if no segment lies there. The
 * addresses of a file that could not be read are its offsets. Two segments may start in one page of
 * the file; `likely`, the bias of the mapping before this one, then tells which is meant. */
bool code_file_bias(const struct code_file *file, const struct memory_mapping *mapping,
                    uint64_t likely, uint64_t *bias);
/* Whether the file has code at its own `address`. */
bool code_file_covers(const struct code_file *file, uint64_t address);
/* Whether that code is these bytes, as far as it reaches. Programs copy their code to huge pages,
 * and it keeps its names there. */
bool code_file_matches(const struct code_file *file, uint64_t address, const void *bytes,
                       size_t size);
