/* Whether a function was compiled with optimisation, as far as its DWARF tells. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* For the function at `address` in a unit. Returns false if there is no telling. */
bool optimisation_judge(Dwarf_Die *unit, uint64_t address, bool *is_optimised);
