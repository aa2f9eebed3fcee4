/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "symbols/binary.h"

typedef void go_function_visitor(void *context, uint64_t start, uint64_t end, const char *name);

/* Visits none unless the file has that table as Go 1.18 and later write it. */
void go_functions_walk(const struct binary *b, go_function_visitor *visit, void *context);
