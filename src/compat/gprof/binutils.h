/* Conventions of binutils, from libiberty. Its header declares allocators of the same names as
 * ours, so only binutils.c includes it. */
#pragma once

#include <stdbool.h>

/* Replaces each @FILE with the words in the file. If `*argv` changes, free the new one. */
void binutils_expand_arguments(int *argc, char ***argv);
void binutils_free_arguments(char **argv);

/* Finds a demangling style by name; "none" is 0. */
bool binutils_find_style(const char *name, int *style);
/* The readable form of a symbol, to be freed by the caller; or NULL. The dot of a PowerPC entry
 * point and a symbol's version stay around it. */
char *binutils_demangle(const char *symbol, int style);
