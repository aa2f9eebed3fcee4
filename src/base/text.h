/* Numbers and untrusted names as text. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>

struct number_text {
    char text[32];
};

/* 1234567 as "1,234,567". */
struct number_text text_grouped(int64_t value);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Turns "file:///a%20b" into "/a b", in place. Other text stays as it is. Returns `text`. */
char *text_decode_file_url(char *text);
/* Whether all of `text` fits `pattern`, in which `*` is any run of bytes and `?` any one. */
bool text_matches_wildcard(const char *pattern, const char *text);

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t text_utf8_length(const char *text);
/* Appends `text` with control characters and malformed UTF-8 spelled as \xNN, so that it cannot
 * act on a terminal. */
void text_append_printable(struct buffer *b, const char *text);
/* The same for lines of text, which keep their tabs and line feeds and lose any CR. */
void text_append_printable_lines(struct buffer *b, const char *text);
void text_write_printable(FILE *out, const char *text);
