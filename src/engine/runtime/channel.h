/* The engine's end of protocol.h. The caller holds the engine's lock. If the recorder is gone,
 * records are dropped and the program runs on. */
#pragma once

#include "engine/runtime/engine.h"

extern const struct session *session;
extern struct process_block *process;

/* Maps the session and this image's block. The descriptor may then be closed. */
bool channel_open(int fd, uint64_t block);
uint64_t channel_take_block(void);
/* Maps part of a block, over `address` unless that is NULL. Needs no descriptor. */
void *channel_map(void *address, uint64_t block, uint64_t offset, size_t size);
/* The same, but it yields a negated errno if it fails. */
void *channel_try_to_map(void *address, uint64_t block, uint64_t offset, size_t size);
bool channel_wants_instrumenting(void);
/* A new image's block, with `instrument` handed on. */
struct process_block *channel_map_process(uint64_t block);
void channel_unmap_process(struct process_block *block);
/* In a forked child: goes on in the child's own ring. */
void channel_adopt(struct process_block *block);
/* Gives up the block, by which the recorder knows this image. Later records are dropped. */
void channel_close(void);

/* Room for one record, whose header is not the caller's to fill. Finish with one of the two calls
 * below. */
void *channel_begin(enum record_type type, size_t size);
void channel_commit(void);
/* Waits for the answer; false if there is no recorder to give one. */
bool channel_request(void);
void channel_wake_recorder(void);

/* Adds a sentence to the profile's warnings. */
void channel_warn(const char *sentence);
/* Sends RECORD_END and waits until the profile is whole. */
void channel_end(int status, int signal, enum process_ending ending);
/* engine_fail(), for any ending. */
_Noreturn void channel_fail(const char *sentence, enum process_ending ending);

enum { MAX_ARGUMENTS_SIZE = 32 * KIB };
/* Copies the strings of a NULL-ended list in the program's memory, each with its NUL, as far as
 * they fit. Returns the bytes used. */
uint32_t channel_pack_arguments(char *to, size_t size, uint64_t list);
