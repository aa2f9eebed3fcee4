#include "render/json/json.h"

#include "base/text.h"

#include <math.h>

enum { LEVELS_WITH_LINES = 2 };

static void write_quoted(FILE *out, const char *text) {
    putc_unlocked('"', out);
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t length = text_utf8_length(text);
        if (length == 0) {
            fprintf(out, "\\\\x%02x", byte);
        } else if (byte < 0x20 || byte == 0x7f) {
            fprintf(out, "\\u%04x", byte);
        } else if (byte == 0xc2 && (unsigned char)text[1] < 0xa0) {
            fprintf(out, "\\u%04x", (unsigned char)text[1]); /* a terminal may obey these too */
        } else {
            if (byte == '"' || byte == '\\')
                putc_unlocked('\\', out);
            for (size_t i = 0; i < length; i++)
                putc_unlocked(text[i], out);
        }
        text += MAX(length, 1);
    }
    putc_unlocked('"', out);
}

static void begin_member(struct json *json, const char *key) {
    if (json->has_member)
        putc_unlocked(',', json->out);
    if (json->depth && json->depth <= LEVELS_WITH_LINES)
        fprintf(json->out, "\n%*s", (int)json->depth, "");
    else if (json->has_member)
        putc_unlocked(' ', json->out);
    json->has_member = true;
    if (key) {
        write_quoted(json->out, key);
        fputs(": ", json->out);
    }
}

static void begin(struct json *json, const char *key, char bracket) {
    begin_member(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->has_member = false;
}

static void end(struct json *json, char bracket) {
    json->depth--;
    if (json->has_member && json->depth < LEVELS_WITH_LINES)
        fprintf(json->out, "\n%*s", (int)json->depth, "");
    putc_unlocked(bracket, json->out);
    json->has_member = json->depth > 0;
    if (!json->depth)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json *json, const char *key) {
    begin(json, key, '{');
}

void json_end_object(struct json *json) {
    end(json, '}');
}

void json_begin_array(struct json *json, const char *key) {
    begin(json, key, '[');
}

void json_end_array(struct json *json) {
    end(json, ']');
}

void json_literal(struct json *json, const char *key, const char *text) {
    begin_member(json, key);
    fputs(text, json->out);
}

void json_null(struct json *json, const char *key) {
    json_literal(json, key, "null");
}

void json_string(struct json *json, const char *key, const char *text) {
    if (!text) {
        json_null(json, key);
        return;
    }
    begin_member(json, key);
    write_quoted(json->out, text);
}

void json_int(struct json *json, const char *key, int64_t value) {
    /* Not fprintf(), which is slow: a page has millions of numbers. */
    char digits[sizeof "18446744073709551615"];
    size_t count = 0;
    for (uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value; rest || !count; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    begin_member(json, key);
    if (value < 0)
        putc_unlocked('-', json->out);
    while (count)
        putc_unlocked(digits[--count], json->out);
}

void json_count(struct json *json, const char *key, int64_t value) {
    if (value < 0)
        json_null(json, key);
    else
        json_int(json, key, value);
}

void json_double(struct json *json, const char *key, double value) {
    if (!isfinite(value)) {
        json_null(json, key);
        return;
    }
    begin_member(json, key);
    fprintf(json->out, "%.10g", value);
}

void json_bool(struct json *json, const char *key, bool value) {
    json_literal(json, key, value ? "true" : "false");
}
