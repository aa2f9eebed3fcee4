/* Heap allocation that cannot fail: running out of memory ends the process with status 2. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* What is then printed, or with NULL a plain line. The text must last. Not thread-safe. */
void alloc_set_last_words(const char *text);
/* And what is done before that, such as giving the terminal back. It must not allocate. */
void alloc_set_last_act(void (*act)(void));

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
/* Only libiberty's demangler calls this. Without it, libiberty would link in its own xmalloc() and
 * the rest, which clash with these. */
void *xrealloc(void *old, size_t size);
char *xstrdup(const char *text);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/* A growing array. All zero is empty; `items` moves as it grows, so hold indexes. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define VEC_RESERVE(vec, needed)                                                                   \
    ((needed) > (vec)->capacity ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity,   \
                                                                 (needed), sizeof *(vec)->items))  \
                                : (void)0)
#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        VEC_RESERVE(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                \
        (vec)->count++;                                                                            \
    } while (0)
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

/* The same with a comparison that takes `context` as its third argument. */
#define VEC_SORT_WITH(vec, compare, context)                                                       \
    ((vec)->count                                                                                  \
         ? qsort_r((vec)->items, (vec)->count, sizeof *(vec)->items, compare, (void *)(context))   \
         : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* a + b, or the nearest value whose magnitude fits. */
static inline int64_t saturated_sum(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
        return a < 0 ? -INT64_MAX : INT64_MAX;
    return sum;
}
