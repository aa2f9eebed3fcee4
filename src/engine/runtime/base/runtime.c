#include "engine/runtime/base/runtime.h"

#include <linux/futex.h>
#include <stdarg.h>
#include <time.h>

size_t page_size;

uint64_t *auxiliary_value(Elf64_auxv_t *vector, uint64_t type) {
    while (vector->a_type != AT_NULL && vector->a_type != type)
        vector++;
    return &vector->a_un.a_val;
}

uint64_t clock_ns(int clock) {
    struct timespec now = {0};
    SYS(clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint32_t timeout_ms) {
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    SYS(futex, word, FUTEX_WAIT, expected, timeout_ms ? &timeout : NULL);
}

void futex_wake(_Atomic uint32_t *word) {
    SYS(futex, word, FUTEX_WAKE, INT32_MAX);
}

void lock_take(struct lock *lock) {
    enum { SPINS = 100 };
    for (int spin = 0; spin < SPINS; spin++) {
        uint32_t unheld = 0;
        if (lock->state == 0 && atomic_compare_exchange_weak(&lock->state, &unheld, 1))
            return;
        arch_pause();
    }
    while (atomic_exchange(&lock->state, 2) != 0)
        SYS(futex, &lock->state, FUTEX_WAIT_PRIVATE, 2);
}

void lock_release(struct lock *lock) {
    if (atomic_exchange(&lock->state, 0) == 2)
        SYS(futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

bool guest_read_string(char *to, uint64_t address, size_t size) {
    enum { STEP = 16 }; /* aligned steps never read into the next page, or under another tag */
    to[0] = '\0';
    for (size_t done = 0; done < size;) {
        size_t step = MIN(STEP - (address + done) % STEP, size - done);
        if (!guest_read(to + done, address + done, step)) {
            to[done] = '\0';
            return false;
        }
        for (; step; step--)
            if (!to[done++])
                return true;
    }
    to[size - 1] = '\0';
    return false;
}

uint64_t text_number(const char *text, unsigned base) {
    for (uint64_t number = 0;; text++) {
        unsigned digit = (unsigned)(*text >= 'a' ? *text - 'a' + 10 : *text - '0');
        if (digit >= base || (*text > '9' && *text < 'a'))
            return number;
        number = number * base + digit;
    }
}

size_t file_read_start(const char *path, char *to, size_t size) {
    long fd = file_open(path, O_RDONLY | O_CLOEXEC), length = SYS(read, fd, to, size - 1);
    SYS(close, fd);
    to[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

const char *path_base_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/')
        name--;
    return name;
}

static const char *spell_number(char digits[24], uint64_t value, unsigned base, int width) {
    char *at = digits + 23;
    *at = '\0';
    do {
        *--at = "0123456789abcdef"[value % base];
        value /= base;
    } while (--width > 0 || value);
    return at;
}

size_t text_format(char *to, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = 0;
    for (; *format; format++) {
        char digits[24] = {*format, '\0'};
        const char *piece = digits;
        if (*format == '%') {
            char letter = *++format;
            if (letter == 's')
                piece = va_arg(arguments, const char *);
            else if (letter == 'l')
                piece = spell_number(digits, va_arg(arguments, uint64_t), 16, 1);
            else if (letter == '0')
                piece = spell_number(digits, va_arg(arguments, unsigned), 16, 2);
            else
                piece = spell_number(digits, va_arg(arguments, unsigned), 10, 1);
            format += (letter == 'l') + 2 * (letter == '0');
        }
        while (*piece && length + 1 < size)
            to[length++] = *piece++;
    }
    va_end(arguments);
    to[length] = '\0';
    return length;
}
