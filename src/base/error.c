#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set_cause(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->cause, sizeof err->cause, format, arguments);
    va_end(arguments);
    err->remedy[0] = '\0';
    return false;
}

bool error_set_remedy(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->remedy, sizeof err->remedy, format, arguments);
    va_end(arguments);
    return false;
}
