/* Files that the program maps as data and makes executable later, as a loader of its own may. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Tells of each mapping of a file. It makes no system call. Both need the engine's lock. */
void late_code_note(uint64_t start, uint64_t end, uint64_t file_offset, bool may_become_code);
/* For memory that has just become executable, and is not in the code map: adds it with its file's
 * names. False if it is no such file, or the file is out of reach. */
bool late_code_add(uint64_t start, uint64_t end, int protection);
