/* Names without what differs from one build or machine to the next. */
#include "analysis/diff/parts.h"

#include "base/text.h"

#include <ctype.h>

enum { RUST_HASH_DIGITS = 16, LEAST_CRATE_DIGITS = 12 };

static size_t hex_digits(const char *text) {
    return strspn(text, "0123456789abcdef");
}

/* The length of "::h0123456789abcdef" or of a crate's "[0123456789abcdef]" at `text`, or 0. */
static size_t rust_hash_length(const char *text) {
    if (text_starts_with(text, "::h") && hex_digits(text + 3) == RUST_HASH_DIGITS)
        return 3 + RUST_HASH_DIGITS;
    size_t digits = *text == '[' ? hex_digits(text + 1) : 0;
    return digits >= LEAST_CRATE_DIGITS && text[1 + digits] == ']' ? digits + 2 : 0;
}

/* The length of the routine's name in "strlen_avx2_rtm", or 0 if no variant follows it. */
static size_t routine_length(const char *name) {
    static const char *const variants[] = {
        "sse2",    "sse3", "ssse3",   "sse4",   "sse41",  "sse42",    "avx",       "avx2",
        "avx512",  "evex", "evex512", "erms",   "fma",    "fma4",     "generic",   "simd",
        "asimd",   "sve",  "mte",     "mops",   "a64fx",  "thunderx", "thunderx2", "falkor",
        "kunpeng", "emag", "zva64",   "nosimd", "power7", "power8",   "power9",    "power10"};
    for (const char *at = name; (at = strchr(at + 1, '_'));) {
        size_t length = strcspn(at + 1, "_");
        for (size_t i = 0; i < COUNT_OF(variants); i++)
            if (strlen(variants[i]) == length && memcmp(at + 1, variants[i], length) == 0)
                return (size_t)(at - name);
    }
    return 0;
}

bool diff_append_stable_name(struct buffer *b, const char *name) {
    bool is_plain = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    size_t length =
        is_plain && text_starts_with(name, "__") && name[2] ? routine_length(name + 2) : 0;
    if (length) {
        /* One piece of code has both names, and profiles differ in which they show. */
        bool is_memmove = length == strlen("memmove") && text_starts_with(name + 2, "memmove");
        buffer_append(b, is_memmove ? "memcpy" : name + 2, length - is_memmove);
        return true;
    }
    const char *version = strchr(name, '@');
    if (version && (version == name || !isupper((unsigned char)version[1 + (version[1] == '@')])))
        version = NULL;
    for (const char *at = name; *at && at != version;) {
        size_t hash = *at == ':' || *at == '[' ? rust_hash_length(at) : 0;
        if (!hash)
            buffer_append(b, at, 1);
        at += MAX(hash, 1);
    }
    return false;
}

bool diff_is_cpu_variant(const char *name) {
    struct buffer unused = {0};
    bool has_suffix = diff_append_stable_name(&unused, name);
    buffer_free(&unused);
    return has_suffix;
}
