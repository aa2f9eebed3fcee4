/* The code that a sampled process has mapped. */
#pragma once

#include "sample/tasks.h"

/* Notes an executable mapping that the kernel tells of. */
void address_space_map(struct code_files *files, struct sampled_process *process,
                       const struct mapped_file *mapped);
/* Adds what /proc says is mapped now. */
void address_space_read(struct code_files *files, struct sampled_process *process);
void address_space_inherit(struct code_files *files, struct sampled_process *child,
                           const struct sampled_process *parent);

/* NULL if no code is mapped there. */
const struct code_mapping *address_space_find(const struct sampled_process *process,
                                              uint64_t address);
/* The same for the address of a frame, by which it is settled whether memory is a copy of a file's
 * code. Its `file` is NULL if nothing is mapped there. */
struct code_mapping address_space_find_frame(struct sampled_process *process, uint64_t pc,
                                             bool is_innermost);
