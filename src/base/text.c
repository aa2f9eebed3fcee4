#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct number_text text_grouped(int64_t value) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, value);
    struct number_text result;
    char *at = result.text;
    for (int i = 0; i < length; i++) {
        *at++ = digits[i];
        if (digits[i] != '-' && i + 1 < length && (length - i - 1) % 3 == 0)
            *at++ = ',';
    }
    *at = '\0';
    return result;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_decode_file_url(char *text) {
    if (!text_starts_with(text, "file://"))
        return text;
    char *to = text;
    for (const char *from = text + strlen("file://"); *from;) {
        bool is_escape =
            *from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        long byte = is_escape ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : 0;
        *to++ = (char)(byte ? byte : *from);
        from += byte ? 3 : 1;
    }
    *to = '\0';
    return text;
}

bool text_matches_wildcard(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

size_t text_utf8_length(const char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

void text_append_printable(struct buffer *b, const char *text) {
    while (*text) {
        const uint8_t *bytes = (const uint8_t *)text;
        size_t length = text_utf8_length(text);
        bool is_control =
            bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (length == 0 || is_control) {
            buffer_printf(b, "\\x%02x", bytes[0]);
            length = 1;
        } else {
            buffer_append(b, text, length);
        }
        text += length;
    }
}

void text_append_printable_lines(struct buffer *b, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\t\r\n");
        char *piece = xasprintf("%.*s", (int)length, text);
        text_append_printable(b, piece);
        free(piece);
        for (text += length; *text && strchr("\t\r\n", *text); text++)
            buffer_append(b, text, *text != '\r');
    }
}

void text_write_printable(FILE *out, const char *text) {
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    fputs(buffer_text(&printable), out);
    buffer_free(&printable);
}
