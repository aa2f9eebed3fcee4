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
/* The same for an address that has run, so that the code there is in place. */
const struct code_mapping *address_space_find_running(struct sampled_process *process, uint64_t pc);
