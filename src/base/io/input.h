/* Streaming input from a file or from standard input ("-"). gzip and zstd are told by content and
 * unpacked on the way. A failure sticks: reads then yield nothing, and input_ok() tells why. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { INPUT_MAX_LINE = 16 << 20, INPUT_PEEK_SIZE = 64 << 10 };
/* This many bytes after the end of a line may be read, whatever they hold. */
enum { INPUT_PADDING = 8 };
#define INPUT_MAX_WHOLE ((size_t)4 << 30)

struct input {
    const char *name;       /* for messages: the path, or "standard input" */
    uint64_t line_number;   /* of the line last returned */
    bool cut_short;         /* a compressed stream stopped before its end */
    bool line_is_open;      /* the line last returned ended the input, and had no newline */
    const char *plain_path; /* of a regular file that is not compressed; else NULL */
    int64_t modified_ns;    /* of a regular file; else 0 */
    /* May be set after opening. Counts bytes of the file; `total` is 0 when unknown. */
    void (*progress)(const char *name, uint64_t done, uint64_t total);

    char *next, *end;      /* unpacked and not yet consumed */
    const char *lines_end; /* each line that starts before this is whole */
    struct input_source *source;
};

/* `path` must outlive the input. After a failure there is nothing to close. */
bool input_open(struct input *in, const char *path, struct error *err);
/* Takes over `fd`, also on failure. */
bool input_open_fd(struct input *in, int fd, const char *name, struct error *err);
void input_close(struct input *in);
/* False, with the reason, once a read has failed or passed a limit. */
bool input_ok(const struct input *in, struct error *err);

/* Whether the file at `path` changed after an input's `modified_ns`. Where the two may have been
 * copied together, a moment does not count. */
bool file_is_newer(const char *path, int64_t modified_ns, bool may_be_copied);

/* The next INPUT_PEEK_SIZE bytes, or all that are left, without consuming them. */
const uint8_t *input_peek(struct input *in, size_t *size);
/* All that is left, up to INPUT_MAX_WHOLE. The input owns the bytes, and a NUL follows them. */
bool input_read_all(struct input *in, const uint8_t **data, size_t *size, struct error *err);

/* For a parser that finds a line's end by itself, and so saves the search: the next line, up to and
 * with its LF, or NULL if it takes input_line() to get it. Neither consumes nor counts it. */
static inline const char *input_raw_line(const struct input *in) {
    return in->next < in->lines_end ? in->next : NULL;
}

/* Consumes the line from input_raw_line(), whose LF is at `newline`. */
static inline void input_skip_line(struct input *in, const char *newline) {
    in->next += newline + 1 - in->next;
}

/* For input_line() alone: reads on until the buffer holds a line, and returns its end. */
char *input_find_line_end(struct input *in);

/* The next line, without its LF or CRLF or the file's byte order mark, or NULL at the end and on
 * failure. It ends in a NUL, may be changed, and lasts until the next read. */
static inline char *input_line(struct input *in, size_t *length) {
    char *end = in->line_number ? memchr(in->next, '\n', (size_t)(in->end - in->next)) : NULL;
    if (!end && !(end = input_find_line_end(in)))
        return NULL;
    char *line = in->next;
    in->next = end + 1;
    in->line_number++;
    while (end > line && end[-1] == '\r')
        end--;
    *end = '\0';
    *length = (size_t)(end - line);
    return line;
}
