#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *last_words;
static void (*last_act)(void);

void alloc_set_last_words(const char *text) {
    last_words = text;
}

void alloc_set_last_act(void (*act)(void)) {
    last_act = act;
}

static void *checked(void *memory) {
    if (memory)
        return memory;
    if (last_act)
        last_act();
    fputs(last_words ? last_words : "arcprof: out of memory\n", stderr);
    _exit(2);
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size) {
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xrealloc(void *old, size_t size) {
    return xreallocarray(old, size, 1);
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xasprintf(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    *capacity = MAX(MAX(needed, 2 * *capacity), 8);
    return xreallocarray(items, *capacity, item_size);
}
