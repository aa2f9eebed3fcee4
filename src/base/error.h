/* Errors are values: a cause that names the file and the place, and a remedy. Only the command
 * lines print them. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index, first_argument)                                                  \
    __attribute__((format(printf, format_index, first_argument)))

struct error {
    char cause[1024];
    char remedy[512]; /* empty when there is nothing to suggest */
};

/* Both return false, so that a failing function can end with `return error_set_...(...)`.
 * Setting the cause clears the remedy. Neither text ends in a full stop or a newline. */
bool error_set_cause(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_set_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
