/* Symbols as their authors wrote them. All of this is thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the symbol begins as those of C++, Rust and D do. */
bool symbol_is_mangled(const char *symbol);
/* The length of a symbol without the suffixes that a compiler gives a part or a copy of a function,
 * such as ".cold" and ".isra.0". The other dots in a name of Go, D or Ada are its own. */
size_t symbol_stem_length(const char *symbol);

/* The readable form of a symbol of C++ or D (with its parameters) or of Rust (without its hash), to
 * be freed by the caller; NULL for any other. A clone's suffix stays as Callgrind shows it:
 * "f(int) [clone .cold]". The body of a coroutine f is "f(int) [clone .actor]", also when it is
 * given in the half-mangled form that other tools print. */
char *demangle(const char *symbol);

/* The same for Ada: "shop__total" is "shop.total", and its second overload "shop.total#2". A C name
 * can look like that too, so use it only on a program that has GNAT_SYMBOL_PREFIX in its symbols.
 */
char *demangle_ada(const char *symbol);
#define GNAT_SYMBOL_PREFIX "__gnat_"
