/* Symbols as their authors wrote them. */
#pragma once

/* The readable form of a C++ symbol (with its parameters) or a Rust one (without its hash), to be
 * freed by the caller; NULL for any other symbol. A clone's suffix stays as Callgrind shows it:
 * "f(int) [clone .cold]". Thread-safe. */
char *demangle(const char *symbol);
