/* The commands' end of the control sockets: one request to many recorders at once, so that none has
 * to wait for another. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct exchange {
    char *name; /* of the recorder's socket */
    pid_t pid;  /* of the recorder; 0 if unknown */
    int fd;     /* -1 unless a reply is awaited */
    bool is_answered, is_stopped;
    struct buffer reply; /* empty from a recorder that has just ended */
};

/* All zero is empty. */
struct exchanges {
    VEC(struct exchange) list;
};

/* Lists this user's recorders; with `tool` NULL, those of every tool. */
bool exchanges_find(struct exchanges *all, const char *tool, struct error *err);
void exchanges_free(struct exchanges *all);

/* Sends the request to the recorders that are wanted (NULL means all), but for those that are
 * stopped. Waits for their replies, or until one of them `is_enough` (which may be NULL). */
void exchanges_run(struct exchanges *all, const bool *is_wanted, const struct buffer *request,
                   bool (*is_enough)(const struct exchange *exchange, const void *context),
                   const void *context);
/* Of those that were wanted, one that did not answer; or NULL. */
const struct exchange *exchanges_first_silent(const struct exchanges *all, const bool *is_wanted);
/* Returns false. */
bool exchange_explain_silence(const struct exchange *exchange, struct error *err);
