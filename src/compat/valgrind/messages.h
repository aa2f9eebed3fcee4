/* The text of what a program sends to the log with client requests. */
#pragma once

#include "compat/valgrind/options.h"
#include "record/session/recorder.h"

/* Appends what Valgrind's printf makes of a MESSAGE_PRINTF. */
void message_format(const struct record_message *message, struct buffer *out);
/* Appends a line for each call of a MESSAGE_BACKTRACE. */
void message_name_calls(struct recorder *r, const struct process *p,
                        const struct record_message *message, const struct valgrind_config *config,
                        struct buffer *out);
