/* The profiles of one program at several sizes of input: those that are named, or new ones. */
#pragma once

#include "base/arena.h"
#include "cli/options.h"

struct sized_profile {
    double size;
    const char *size_text; /* as the user wrote it */
    const char *path;
};

struct sized_profiles {
    VEC(struct sized_profile) list; /* the smallest first */
    char *temporary_folder;         /* or NULL */
    struct arena arena;
};

struct sized_command {
    const string_list *words; /* {} stands for the size */
    const string_list *run_options;
    const char *folder; /* where the profiles are kept; NULL for nowhere */
    bool is_quiet;
};

/* Both fail unless there are two or more sizes, all different and above 0. */

/* From "500,1000,2000". They have no paths yet. */
bool sizes_from_list(struct sized_profiles *p, const char *list, struct error *err);
/* From operands such as "500=small.arc". */
bool sizes_from_operands(struct sized_profiles *p, const string_list *operands, struct error *err);

/* Runs the command under `arcprof run` at each size in turn, and stops at the first that fails. */
bool sizes_record(struct sized_profiles *p, const struct sized_command *command, struct error *err);
/* Removes the profiles that were recorded and are not to be kept. */
void sizes_discard_files(struct sized_profiles *p);
void sizes_free(struct sized_profiles *p);
