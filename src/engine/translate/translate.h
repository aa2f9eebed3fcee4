/* The translator. Code is translated when it is first reached, and a little ahead of that. */
#pragma once

#include "engine/runtime/thread.h"
#include "engine/translate/code_cache.h"

/* Empties the cache, and writes the routines that all translated code shares. */
void translate_forget(void);

/* The code for `pc` in mode 0, or NULL if the instruction there cannot run. */
const uint8_t *translate_entry(struct thread *t, struct translated_func *func, uint64_t pc);
/* Writes the code that an exit stands in for, puts it in the exit's place, and returns it. */
const uint8_t *translate_link(struct thread *t, struct exit *exit);
/* Takes the tree that holds this fragment of checked code out of use. */
void translate_discard(const struct fragment *fragment);

/* If the thread has stopped in folded calls, and has counted up to there, opens their frames. */
void translate_unfold(struct thread *t, const struct fragment *fragment);

/* A fragment of one instruction and no code, for the engine to charge. It is of the thread's
 * current func; NULL if there is none. */
const struct fragment *translate_lone_instruction(struct thread *t, uint64_t pc);
