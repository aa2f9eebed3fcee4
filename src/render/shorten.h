/* Making names, paths and source text fit a column. Each appends at most `width` columns of the
 * printable text, and gives up as little of it as it can. */
#pragma once

#include "base/buffer.h"

/* Any of those below. */
typedef void shortener(struct buffer *b, const char *printable, size_t width);

/* A C++ or Rust name loses, in turn: the standard library's spelling-out, nested template
 * arguments, its return type, its parameters, all template arguments, and outer namespaces. A
 * lambda keeps its number or line, and folded code its mark. */
void shorten_name(struct buffer *b, const char *printable, size_t width);
/* The same for a name as a profile has it, which may not be printable. */
void shorten_raw_name(struct buffer *b, const char *name, size_t width);
/* A path loses its first folders. */
void shorten_path(struct buffer *b, const char *printable, size_t width);
/* Other text loses its end. */
void shorten_text(struct buffer *b, const char *printable, size_t width);
