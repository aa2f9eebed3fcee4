/* What client requests write to Valgrind's log. The recorder does the formatting. */
#pragma once

#include "engine/runtime/thread.h"

void messages_send(enum message_kind kind, const char *text);
/* Of a format and a va_list in the program's memory. Returns the length of the result. */
uint64_t messages_printf(uint64_t format, uint64_t list);
/* The open calls of a thread that has just made a request. */
void messages_backtrace(const struct thread *t);
