/* Where debug information says that the source of Rust's standard library lies. */
#pragma once

#include "base/text.h"

/* Of Rust's own builds, and of those by distributions. */
#define RUST_LIBRARY_OFFICIAL "/rustc/*"
#define RUST_LIBRARY_PACKAGED "*/rustc-1.*/library/*"

static inline bool is_rust_library(const char *path) {
    return text_matches_wildcard(RUST_LIBRARY_OFFICIAL, path) ||
           text_matches_wildcard(RUST_LIBRARY_PACKAGED, path);
}
