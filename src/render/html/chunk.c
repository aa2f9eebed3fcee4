#include "render/html/chunk.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <zlib.h>

enum { COMPRESSION_LEVEL = 4, GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };

static void need_memory(bool have_it) {
    if (!have_it)
        xmalloc(SIZE_MAX / 2); /* ends the process as any failed allocation does */
}

void chunk_begin(struct chunk *chunk) {
    *chunk = (struct chunk){0};
    chunk->json.out = open_memstream(&chunk->text, &chunk->size);
    need_memory(chunk->json.out);
    json_begin_object(&chunk->json, NULL);
}

static void write_base64(FILE *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static void write_packed(FILE *out, char *text, size_t size) {
    z_stream stream = {.next_in = (Bytef *)text, .avail_in = (uInt)size};
    need_memory(size < UINT32_MAX / 2 &&
                deflateInit2(&stream, COMPRESSION_LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                             Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = stream.next_out = xmalloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    write_base64(out, packed, stream.total_out);
    deflateEnd(&stream);
    free(packed);
}

void chunk_end(struct chunk *chunk, FILE *out, const char *name_format, ...) {
    json_end_object(&chunk->json);
    need_memory(!ferror(chunk->json.out) && fclose(chunk->json.out) == 0);
    va_list arguments;
    va_start(arguments, name_format);
    fputs("<script type=\"application/gzip\" id=\"chunk-", out);
    vfprintf(out, name_format, arguments);
    va_end(arguments);
    fputs("\">", out);
    write_packed(out, chunk->text, chunk->size);
    fputs("</script>\n", out);
    free(chunk->text);
}
