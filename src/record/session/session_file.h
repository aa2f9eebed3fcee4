/* The sparse memory file that engines and the recorder share; see protocol/session.h. */
#pragma once

#include "base/error.h"
#include "process/mappings.h"
#include "protocol/counters.h"
#include "protocol/records.h"

#include <stddef.h>

struct session_file {
    int fd; /* stays open across exec */
    uint64_t inode;
    struct session *shared;
    struct session_desk *desk;
};

bool session_file_create(struct session_file *file, const struct engine_config *config,
                         struct error *err);

void session_file_close(struct session_file *file);

uint64_t session_take_block(const struct session_file *file);
/* Maps the first `size` bytes of a block, for munmap() to release. NULL on failure. */
void *session_map(const struct session_file *file, uint64_t block, size_t size);
/* Whether a process's mapping is one of that block. */
bool session_is_mapped_by(const struct session_file *file, uint64_t block,
                          const struct memory_mapping *mapping);
/* Copies bytes out. Unlike a look through a mapping, it leaves the holes unallocated. */
void session_read(const struct session_file *file, uint64_t block, uint64_t offset, void *bytes,
                  size_t size);
/* Gives a block's memory back. Nobody may use the block again. */
void session_punch(const struct session_file *file, uint64_t block);

/* Returns when `word` is not `expected`, when it is woken, or after the timeout. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected, unsigned timeout_ms);
/* Adds 1 and wakes every waiter. */
void futex_signal(_Atomic uint32_t *word);
