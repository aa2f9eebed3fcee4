#include "base/io/input.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum {
    CHUNK_SIZE = 128 << 10,
    MAGIC_SIZE = 4,
    SPARE = 1 + INPUT_PADDING /* 1 for a last newline or NUL */
};

struct input_source {
    int fd;
    uint64_t file_done, file_size;
    bool file_ended, ended, failed;
    struct error failure;

    char *buffer; /* holds input.next and input.end */
    size_t capacity;

    const struct codec *codec; /* NULL for plain bytes */
    uint8_t *packed;
    size_t packed_next, packed_end;
    bool inside_frame;
    z_stream gzip;
    ZSTD_DStream *zstd;
};

struct codec {
    const char *name;
    bool (*probe)(const uint8_t *magic);
    /* Consumes packed bytes, and returns NULL or the library's complaint. */
    const char *(*unpack)(struct input_source *s, char *to, size_t room, size_t *made);
};

static bool gzip_probe(const uint8_t *magic) {
    return magic[0] == 0x1f && magic[1] == 0x8b;
}

static const char *gzip_unpack(struct input_source *s, char *to, size_t room, size_t *made) {
    z_stream *z = &s->gzip;
    if (!s->inside_frame) {
        while (s->packed_next < s->packed_end && !s->packed[s->packed_next])
            s->packed_next++; /* padding after a member, as tapes and some copiers add */
        if (s->packed_next == s->packed_end)
            return NULL;
        if ((z->state ? inflateReset(z) : inflateInit2(z, MAX_WBITS + 16)) != Z_OK)
            return "out of memory";
    }
    z->next_in = s->packed + s->packed_next;
    z->avail_in = (uInt)(s->packed_end - s->packed_next);
    z->next_out = (Bytef *)to;
    z->avail_out = (uInt)room;
    int status = inflate(z, Z_NO_FLUSH);
    s->packed_next = s->packed_end - z->avail_in;
    s->inside_frame = status != Z_STREAM_END;
    *made = room - z->avail_out;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return z->msg ? z->msg : "unknown fault";
}

static bool zstd_probe(const uint8_t *magic) {
    bool is_skippable = (magic[0] & 0xf0) == 0x50 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0;
    return is_skippable || memcmp(magic, "\x28\xb5\x2f\xfd", MAGIC_SIZE) == 0;
}

static const char *zstd_unpack(struct input_source *s, char *to, size_t room, size_t *made) {
    if (!s->zstd && !(s->zstd = ZSTD_createDStream()))
        return "out of memory";
    if (!s->inside_frame && s->packed_next == s->packed_end)
        return NULL;
    ZSTD_inBuffer from = {s->packed, s->packed_end, s->packed_next};
    ZSTD_outBuffer into = {to, room, 0};
    size_t status = ZSTD_decompressStream(s->zstd, &into, &from);
    s->packed_next = from.pos;
    s->inside_frame = status != 0;
    *made = into.pos;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static const struct codec codecs[] = {
    {"gzip", gzip_probe, gzip_unpack},
    {"zstd", zstd_probe, zstd_unpack},
};

static bool cannot_read(const char *name, int number, struct error *err) {
    error_set_cause(err, "cannot read %s: %s", name, strerror(number));
    return error_set_remedy(err, number == EISDIR   ? "name a file inside the folder"
                                 : number == ENOENT ? "check the name and the current folder"
                                                    : "check the file and its permissions");
}

static size_t read_file(struct input *in, void *to, size_t room) {
    struct input_source *s = in->source;
    ssize_t got = 0;
    while (!s->file_ended && (got = read(s->fd, to, room)) < 0 && errno == EINTR)
        continue;
    if (got < 0)
        s->failed = !cannot_read(in->name, errno, &s->failure);
    if (got <= 0) {
        s->file_ended = true;
        return 0;
    }
    s->file_done += (uint64_t)got;
    if (in->progress)
        in->progress(in->name, s->file_done, s->file_size);
    return (size_t)got;
}

static size_t read_packed(struct input *in, char *to, size_t room) {
    struct input_source *s = in->source;
    size_t made = 0;
    while (!made && !s->failed) {
        if (s->packed_next == s->packed_end) {
            s->packed_next = 0;
            s->packed_end = read_file(in, s->packed, CHUNK_SIZE);
        }
        bool is_drained = s->packed_end == 0;
        const char *complaint = s->codec->unpack(s, to, room, &made);
        if (complaint) {
            error_set_cause(&s->failure, "%s is damaged: its %s data cannot be unpacked (%s)",
                            in->name, s->codec->name, complaint);
            s->failed = !error_set_remedy(&s->failure, "copy or compress the file again");
        } else if (is_drained && !made) {
            in->cut_short = s->inside_frame;
            break;
        }
    }
    return made;
}

/* Adds bytes after those not yet consumed, which may move. False at the end and on failure. */
static bool read_more(struct input *in) {
    struct input_source *s = in->source;
    if (s->ended || s->failed)
        return false;
    size_t held = (size_t)(in->end - in->next);
    if (in->next != s->buffer)
        memmove(s->buffer, in->next, held);
    if (held + CHUNK_SIZE + SPARE > s->capacity)
        s->buffer = vec_grow(s->buffer, &s->capacity, held + CHUNK_SIZE + SPARE, 1);
    char *to = s->buffer + held;
    size_t got = s->codec ? read_packed(in, to, CHUNK_SIZE) : read_file(in, to, CHUNK_SIZE);
    in->lines_end = in->next = s->buffer;
    in->end = to + got;
    s->ended = got == 0;
    return got && !s->failed;
}

static size_t hold_at_least(struct input *in, size_t size) {
    while ((size_t)(in->end - in->next) < size && read_more(in))
        continue;
    return (size_t)(in->end - in->next);
}

static void choose_codec(struct input *in) {
    struct input_source *s = in->source;
    size_t held = hold_at_least(in, MAGIC_SIZE);
    for (size_t i = 0; held >= MAGIC_SIZE && i < COUNT_OF(codecs); i++) {
        if (!codecs[i].probe((const uint8_t *)in->next))
            continue;
        s->codec = &codecs[i];
        s->packed = memcpy(xmalloc(MAX(held, CHUNK_SIZE)), in->next, held);
        s->packed_end = held;
        in->end = in->next;
        return;
    }
}

static int64_t modified_ns_of(const struct stat *status) {
    return MIN(MAX(status->st_mtim.tv_sec, 0), INT64_MAX >> 30) * 1000000000LL +
           status->st_mtim.tv_nsec;
}

bool file_is_newer(const char *path, int64_t modified_ns, bool may_be_copied) {
    enum { MOMENT_NS = 500000000 };
    struct stat status;
    return modified_ns && stat(path, &status) == 0 &&
           modified_ns_of(&status) - modified_ns > (may_be_copied ? MOMENT_NS : 0);
}

bool input_open(struct input *in, const char *path, struct error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    *in = (struct input){.name = name};
    if (fd < 0)
        return cannot_read(name, errno, err);
    if (!input_open_fd(in, fd, name, err))
        return false;
    in->plain_path = !is_stdin && in->source->file_size && !in->source->codec ? path : NULL;
    return true;
}

bool input_open_fd(struct input *in, int fd, const char *name, struct error *err) {
    *in = (struct input){.name = name};
    struct input_source *s = in->source = xcalloc(1, sizeof *s);
    s->fd = fd;
    s->capacity = 2 * CHUNK_SIZE;
    in->lines_end = in->next = in->end = s->buffer = xmalloc(s->capacity);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        s->file_size = (uint64_t)status.st_size;
        in->modified_ns = modified_ns_of(&status);
    }
    choose_codec(in);
    if (input_ok(in, err))
        return true;
    input_close(in);
    return false;
}

void input_close(struct input *in) {
    struct input_source *s = in->source;
    close(s->fd);
    if (s->gzip.state)
        inflateEnd(&s->gzip);
    ZSTD_freeDStream(s->zstd);
    free(s->packed);
    free(s->buffer);
    free(s);
    in->source = NULL;
    in->next = in->end = NULL;
}

bool input_ok(const struct input *in, struct error *err) {
    if (in->source->failed)
        *err = in->source->failure;
    return !in->source->failed;
}

const uint8_t *input_peek(struct input *in, size_t *size) {
    size_t held = hold_at_least(in, INPUT_PEEK_SIZE);
    *size = MIN(held, INPUT_PEEK_SIZE);
    return (const uint8_t *)in->next;
}

bool input_read_all(struct input *in, const uint8_t **data, size_t *size, struct error *err) {
    if (in->source->file_size > INPUT_MAX_WHOLE ||
        (*size = hold_at_least(in, INPUT_MAX_WHOLE + 1)) > INPUT_MAX_WHOLE) {
        error_set_cause(err, "%s is larger than %zu GiB, the limit for its format", in->name,
                        INPUT_MAX_WHOLE >> 30);
        return error_set_remedy(err, "record a shorter run");
    }
    *in->end = '\0';
    *data = (const uint8_t *)in->next;
    in->next = in->end;
    return input_ok(in, err);
}

static char *refuse_long_line(struct input *in) {
    struct input_source *s = in->source;
    error_set_cause(&s->failure, "%s, line %llu: the line is longer than the limit of %d MiB",
                    in->name, (unsigned long long)in->line_number + 1, INPUT_MAX_LINE >> 20);
    s->failed = !error_set_remedy(&s->failure, "check that the file is a profile, and undamaged");
    in->next = in->end;
    return NULL;
}

char *input_find_line_end(struct input *in) {
    if (!in->line_number && hold_at_least(in, 3) >= 3 && memcmp(in->next, "\xef\xbb\xbf", 3) == 0)
        in->next += 3;
    size_t searched = 0;
    do {
        size_t held = (size_t)(in->end - in->next);
        char *end = memchr(in->next + searched, '\n', held - searched);
        if ((end ? (size_t)(end - in->next) : held) > INPUT_MAX_LINE)
            return refuse_long_line(in);
        if (end) {
            in->lines_end = memrchr(end, '\n', (size_t)(in->end - end));
            return end;
        }
        searched = held;
    } while (read_more(in));
    if (in->source->failed || in->next == in->end)
        return NULL;
    in->line_is_open = true;
    return in->end++;
}
