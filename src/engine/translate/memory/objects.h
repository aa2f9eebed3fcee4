/* The executable mappings of ELF files, and where their functions start. */
#pragma once

#include "engine/runtime/engine.h"

struct file_mapping {
    struct file_identity file; /* all zero for the vdso */
    uint64_t start, end, file_offset;
};

struct mapped_object {
    uint32_t id, range_count;
    uint64_t bias;
    const struct function_range *ranges;
    uint32_t *index; /* for each step of code from the first range on, the range at its start */
    uint32_t step_log2;
    struct code_symbol **symbols; /* by range; made when first needed */

    struct file_mapping mapping;
    uint64_t table_block;
    struct global_table globals;
    VECTOR(struct fragment_start) starts; /* unload.c's */
    bool has_closed_fragments;            /* likewise */
    bool may_return;  /* its file can be recognised, and no other has taken its place */
    bool is_expected; /* it is not mapped, but its place is kept and its translations are there */
    bool is_unloaded; /* it has been mapped in this image, rather than come with a warm start */
    struct mapped_object *earlier;
};

struct file_identity file_identity_of(int fd);

/* NULL if the file holds no ELF object. `fd` is -1 for the vdso. */
struct mapped_object *objects_map(uint64_t start, uint64_t end, int fd, uint64_t file_offset);
/* Whether the object is sure to have this part of this file at `address`. */
bool objects_is_mapping(const struct mapped_object *object, uint64_t address, int fd,
                        uint64_t file_offset);
/* For memory that is no file's: the object that was mapped at `pc`, if this is a copy of its code.
 */
struct mapped_object *objects_find_original(uint64_t pc);

/* It is used again if its file comes back to the same place before the next recycling. */
void objects_unload(struct mapped_object *object);
void objects_forget_translations(void);

/* False if a file was so new when it was mapped that another change might not alter its times. */
bool objects_are_settled(void);
/* After a warm start: each is used again if its file is mapped at the same place. */
void objects_expect(void);
/* The bias with which this file is expected, or 0. */
uint64_t objects_expected_bias(int fd);
/* The lowest such bias of any file, from `low` up to `high`; `high` if there is none. */
uint64_t objects_lowest_expected(uint64_t low, uint64_t high);
