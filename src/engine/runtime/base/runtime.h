/* What the engine has in place of a C library. It keeps off the program's heap and TLS. */
#pragma once

#include "engine/arch/arch.h"
#include "engine/runtime/base/own_call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum { HOST_LINE = 64, KIB = 1 << 10, MIB = 1 << 20, HUGE_PAGE = 2 * MIB };

/* Layouts are made for the largest page of any CPU. */
enum { LARGEST_PAGE = 64 * KIB };
extern size_t page_size;

/* A missing entry gives the final one, whose value is 0. */
uint64_t *auxiliary_value(Elf64_auxv_t *vector, uint64_t type);

static inline uint64_t align_down(uint64_t value, uint64_t alignment) {
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

/* The engine's own system calls carry this in the high half of an argument that the kernel does not
 * read, and the program's seccomp filters let them pass; see linux/filters.c. */
#define OWN_CALL_MARK ((long)OWN_CALL_HALF << 32)

/* SYS(close, fd) makes such a call, and yields its result or a negated errno. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, ...)                                                       \
    raw_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), OWN_CALL_MARK)

/* This one alone takes six arguments, so its descriptor has the mark. */
static inline long memory_map(uint64_t address, size_t size, int protection, int flags, int fd,
                              uint64_t offset) {
    return raw_syscall(SYS_mmap, (long)address, (long)size, protection, flags,
                       OWN_CALL_MARK | (uint32_t)fd, (long)offset);
}

static inline bool is_error(long result) {
    enum { LARGEST_ERRNO = 4095 };
    return result < 0 && result >= -LARGEST_ERRNO;
}

/* Not every CPU has the older forms of these. */
static inline int file_open(const char *path, int flags) {
    return (int)SYS(openat, AT_FDCWD, path, flags);
}

static inline long file_access(const char *path, int mode) {
    return SYS(faccessat, AT_FDCWD, path, mode);
}

static inline long file_read_link(const char *path, char *to, size_t size) {
    return SYS(readlinkat, AT_FDCWD, path, to, size);
}

uint64_t clock_ns(int clock);
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint32_t timeout_ms);
void futex_wake(_Atomic uint32_t *word);

struct lock {
    _Atomic uint32_t state; /* 0 free, 1 held, 2 held and wanted */
};

void lock_take(struct lock *lock);
void lock_release(struct lock *lock);

/* These are false if they faulted. */

static inline bool guest_read(void *to, uint64_t address, size_t size) {
    return guest_copy(to, (const void *)address, size);
}

static inline bool guest_write(uint64_t address, const void *from, size_t size) {
    return guest_copy((void *)address, from, size);
}

/* False if it faulted or does not fit; `to` then holds a start of it. */
bool guest_read_string(char *to, uint64_t address, size_t size);

/* Reads the digits at `text`, in a base up to 16. */
uint64_t text_number(const char *text, unsigned base);
/* Reads the start of a file as a string, which is empty on failure. Returns its length. */
size_t file_read_start(const char *path, char *to, size_t size);
const char *path_base_name(const char *path);

/* Like snprintf, for %s, %d, %u, %lx and %02x. Returns the length written. */
size_t text_format(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* Zeroed private pages that cost nothing until touched. Running out is fatal. */
void *pages_map(size_t size);
/* The same, near `address` unless that is 0; but it yields a negated errno if it fails. */
long pages_try_to_map(uint64_t address, size_t size, int protection);
void pages_unmap(void *pages, size_t size);
/* Gives the memory of private pages back, which leaves them zero. */
void pages_zero(void *pages, size_t size);
/* The same for pages of the file that the recorder shares. */
void pages_zero_shared(void *pages, size_t size);
/* Makes a page fault when it is touched. */
void page_guard(void *page);
bool page_is_mapped(uint64_t address);
/* Ends the run after a mapping has failed with this negated errno, and names the cause. */
_Noreturn void pages_fail(long error);
/* Whether the process has as many mappings as the kernel allows. */
bool pages_are_too_scattered(void);
/* Whether a mapping that starts here is the engine's, the code cache aside. */
bool pages_are_own(uint64_t start);

/* Calls `visit` for each line of /proc/self/maps. False if that cannot be read. */
bool mappings_visit(void (*visit)(uint64_t start, uint64_t end, void *context), void *context);

/* The engine's heap; the caller holds the engine's lock. Memory comes zeroed. */
void *heap_alloc(size_t size);
void heap_free(void *memory, size_t size);

/* Memory that a warm start saves. */
struct memory_piece {
    void *start;
    size_t size;
    bool is_code, is_hot;
};

/* Before any use: lets the heap begin as one piece. */
void heap_reserve(void);
bool heap_reserve_holds(uint64_t address);
/* Its `start` is NULL if the heap is not in one piece. */
struct memory_piece heap_piece(void);
/* Moves a reserved heap that is still empty. False if the place is taken. */
bool heap_move(void *start);

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }
void *vector_grow(void *items, size_t *capacity, size_t item_size);
#define VECTOR_PUSH(vector, ...)                                                                   \
    do {                                                                                           \
        if ((vector)->count == (vector)->capacity)                                                 \
            (vector)->items =                                                                      \
                vector_grow((vector)->items, &(vector)->capacity, sizeof *(vector)->items);        \
        (vector)->items[(vector)->count++] = (__VA_ARGS__);                                        \
    } while (0)
#define VECTOR_FREE(vector)                                                                        \
    (heap_free((vector)->items, (vector)->capacity * sizeof *(vector)->items),                     \
     (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* A hash map on the engine's heap. All zero is empty. A key's `address` is never UINT64_MAX. */
struct map {
    struct map_entry *entries;
    size_t mask, count;
};

/* The value under a key, 0 if it is new. The pointer lasts until the next map_at(). */
uint32_t *map_at(struct map *map, uint64_t address, uint32_t tag);
uint32_t map_get(const struct map *map, uint64_t address, uint32_t tag);
void map_free(struct map *map);

/* Tells the user why the program cannot go on, and ends it with status 125. */
_Noreturn void engine_fail(const char *sentence);
