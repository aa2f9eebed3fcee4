#include "symbols/demangle.h"

/* Its xmalloc() and friends clash with base/alloc.h. */
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

char *demangle(const char *symbol) {
    const int options = DMGL_PARAMS | DMGL_ANSI;
    bool is_itanium = strncmp(symbol, "_Z", 2) == 0;
    if (!is_itanium && strncmp(symbol, "_R", 2) != 0)
        return NULL;
    /* Rust first: its legacy symbols are also valid C++ ones. */
    char *name = rust_demangle(symbol, options);
    return name || !is_itanium ? name : cplus_demangle_v3(symbol, options);
}
