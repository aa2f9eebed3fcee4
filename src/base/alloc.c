#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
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

/* Page faults are a third of the time that it takes to fill a large array. The advice covers the
 * whole mapping, since realloc() can only move one that is all of a kind. */
static void ask_for_huge_pages(void *memory, size_t size) {
    enum { WORTHWHILE = 4 << 20 };
    if (size < WORTHWHILE)
        return;
    size_t lead = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
}

void *xreallocarray(void *old, size_t count, size_t size) {
    void *memory = checked(reallocarray(old, count ? count : 1, size ? size : 1));
    ask_for_huge_pages(memory, count * size);
    return memory;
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
