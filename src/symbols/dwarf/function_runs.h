/* The work of binary_walk_functions(). */
#pragma once

#include "symbols/lines.h"

#include <elfutils/libdw.h>

void function_runs_walk(const struct binary *b, Dwarf *dwarf, run_visitor *visit, void *context);
