/* Streaming JSON. Members of the two outermost levels get a line each, so a list of records is one
 * record a line. Start with `struct json json = {.out = stream}`.
 *
 * Every call takes the member's key, which is NULL inside an array and for the outermost value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    unsigned depth;
    bool has_member; /* the innermost open object or array is not empty */
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* A byte that is not UTF-8 is spelled as the four characters \xNN. NULL gives null. */
void json_string(struct json *json, const char *key, const char *text);
void json_int(struct json *json, const char *key, int64_t value);
/* null if `value` is negative, which stands for unknown. */
void json_count(struct json *json, const char *key, int64_t value);
/* null if `value` is not finite. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* `text` is already a number, true or false. */
void json_literal(struct json *json, const char *key, const char *text);
void json_null(struct json *json, const char *key);
