#include "symbols/demangle.h"

#include "base/text.h"

#include <libiberty/demangle.h>

char *demangle(const char *symbol) {
    const int options = DMGL_PARAMS | DMGL_ANSI;
    bool is_itanium = text_starts_with(symbol, "_Z");
    if (!is_itanium && !text_starts_with(symbol, "_R"))
        return NULL;
    /* Rust first: its legacy symbols are also valid C++ ones. */
    char *name = rust_demangle(symbol, options);
    return name || !is_itanium ? name : cplus_demangle_v3(symbol, options);
}
