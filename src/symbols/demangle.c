#include "symbols/demangle.h"

#include "symbols/libiberty.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* By itself libiberty gives up at 1,024 bytes, which templates pass. It needs about 100 bytes of
 * stack for each. */
enum { LONGEST_SYMBOL = 8192, OPTIONS = DMGL_PARAMS | DMGL_ANSI };

/* GCC names the type of a coroutine's frame by the coroutine's own symbol and this. */
static const char frame_type[] = ".Frame";

static bool is_digit(char c) {
    return isdigit((unsigned char)c);
}

static bool is_d(const char *symbol) {
    return strncmp(symbol, "_D", 2) == 0 &&
           (is_digit(symbol[2]) || strncmp(symbol + 2, "main", 4) == 0);
}

bool symbol_is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' || is_d(symbol));
}

size_t symbol_stem_length(const char *symbol) {
    static const char *const copies[] = {"cold", "part",       "isra",   "constprop",   "lto_priv",
                                         "llvm", "localalias", "__uniq", "specialized", "clone"};
    const char *dot = symbol;
    while (*(dot += strcspn(dot, "."))) {
        size_t length = strcspn(++dot, ".");
        bool is_suffix = length && strspn(dot, "0123456789") == length;
        for (size_t i = 0; i < sizeof copies / sizeof *copies; i++)
            is_suffix |= strlen(copies[i]) == length && strncmp(dot, copies[i], length) == 0;
        if (is_suffix)
            return (size_t)(dot - 1 - symbol);
    }
    return (size_t)(dot - symbol);
}

static char *copy_start(const char *text, size_t length) {
    return xmemdup(text, length, length + 1);
}

/* Spells ".isra.0.cold" as the demangler of C++ does. Takes over `name`, which may be NULL. */
static char *add_clones(char *name, const char *suffix) {
    while (name && *suffix) {
        size_t length = 1 + strcspn(suffix + 1, ".");
        while (suffix[length] && is_digit(suffix[length + 1]))
            length += 1 + strcspn(suffix + length + 1, ".");
        char *part = copy_start(suffix, length);
        name = reconcat(name, name, " [clone ", part, "]", NULL);
        free(part);
        suffix += length;
    }
    return name;
}

static char *demangle_d(const char *symbol) {
    size_t length = strcspn(symbol, ".");
    char *stem = copy_start(symbol, length), *name = dlang_demangle(stem, OPTIONS);
    free(stem);
    return add_clones(name, symbol + length);
}

static char *demangle_itanium(const char *symbol) {
    return cplus_demangle_v3(symbol, OPTIONS | DMGL_NO_RECURSE_LIMIT);
}

/* The body's only parameter is the frame, whose type holds the one name that the author knows:
 * _Z1fPZ1fiE11_Z1fi.Frame.actor, or "f(f(int)::_Z1fi.Frame*) [clone .actor]". */
static char *demangle_coroutine(const char *text) {
    const char *end = strstr(text, frame_type);
    if (!end)
        return NULL;
    const char *rest = end + strlen(frame_type);
    bool is_symbol = *rest == '.';
    if (!is_symbol && strncmp(rest, "*)", 2) != 0)
        return NULL;
    char *name = NULL;
    for (const char *at = text; !name && (at = strstr(at + 1, "_Z")) && at < end;) {
        if (is_symbol ? !is_digit(at[-1]) : at[-1] != ':')
            continue;
        char *symbol = copy_start(at, (size_t)(end - at));
        name = demangle_itanium(symbol);
        free(symbol);
    }
    if (!name)
        return NULL;
    return is_symbol ? add_clones(name, rest) : reconcat(name, name, rest + 2, NULL);
}

char *demangle(const char *symbol) {
    if (strnlen(symbol, LONGEST_SYMBOL) == LONGEST_SYMBOL)
        return NULL;
    char *name = demangle_coroutine(symbol);
    if (name || !symbol_is_mangled(symbol))
        return name;
    if (is_d(symbol))
        return demangle_d(symbol);
    /* Rust first: its legacy symbols are also valid C++ ones. */
    name = rust_demangle(symbol, OPTIONS);
    return name || symbol[1] == 'R' ? name : demangle_itanium(symbol);
}

/* The digits after the last "__" of a stem, which libiberty drops; or NULL. */
static const char *overload_number(const char *stem) {
    const char *digits = stem + strlen(stem);
    while (digits > stem && is_digit(digits[-1]))
        digits--;
    return *digits && digits - stem > 2 && strncmp(digits - 2, "__", 2) == 0 ? digits : NULL;
}

char *demangle_ada(const char *symbol) {
    bool is_qualified = islower((unsigned char)*symbol) && strstr(symbol, "__");
    /* libiberty has room for one stream attribute, each of which begins with an S. */
    if ((!is_qualified && strncmp(symbol, "_ada_", 5) != 0) ||
        strchr(symbol, 'S') != strrchr(symbol, 'S'))
        return NULL;
    const char *suffix = symbol + strcspn(symbol, ".");
    char *stem = copy_start(symbol, (size_t)(suffix - symbol)), *name = ada_demangle(stem, OPTIONS);
    if (*suffix && is_digit(suffix[1])) /* the serial number of a nested subprogram */
        suffix += 1 + strcspn(suffix + 1, ".");
    const char *overload = overload_number(stem);
    char *whole = *name == '<' /* its way to refuse */
                      ? NULL
                      : concat(name, overload ? "#" : "", overload ? overload : "", suffix, NULL);
    free(name);
    free(stem);
    return whole;
}
