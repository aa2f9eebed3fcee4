#include "compat/gprof/binutils.h"

#include "symbols/libiberty.h"

#include <stdlib.h>
#include <string.h>

void binutils_expand_arguments(int *argc, char ***argv) {
    expandargv(argc, argv);
}

void binutils_free_arguments(char **argv) {
    freeargv(argv);
}

bool binutils_find_style(const char *name, int *style) {
    enum demangling_styles found = cplus_demangle_name_to_style(name);
    *style = found == no_demangling ? 0 : found;
    return found != unknown_demangling;
}

char *binutils_demangle(const char *symbol, int style) {
    int dots = *symbol == '.';
    if (!style || (symbol[dots] != '_' && style != gnat_demangling))
        return NULL;
    size_t length = strcspn(symbol + dots, "@");
    char *bare = xmemdup(symbol + dots, length, length + 1);
    char *readable = cplus_demangle(bare, style | DMGL_ANSI | DMGL_PARAMS);
    char *whole = readable ? concat(dots ? "." : "", readable, symbol + dots + length, NULL) : NULL;
    free(bare);
    free(readable);
    return whole;
}
