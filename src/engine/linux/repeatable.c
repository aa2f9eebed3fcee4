#include "engine/linux/repeatable.h"

#include <sys/stat.h>
#include <sys/uio.h>

enum { DEVICE_RANDOM = 0x108, DEVICE_URANDOM = 0x109 };

/* SplitMix64. Each thread has a sequence of its own, so their order does not matter. */
uint64_t repeatable_word(struct thread *t) {
    uint64_t word = t->random_state += 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return word ^ word >> 31;
}

void repeatable_seed_child(struct thread *child, struct thread *parent) {
    child->random_state = repeatable_word(parent);
}

void repeatable_fill(struct thread *t, uint64_t address, uint64_t size) {
    for (uint64_t done = 0; done < size; done += 8) {
        uint64_t word = repeatable_word(t);
        guest_write(address + done, &word, MIN(8, size - done));
    }
}

static bool is_random_device(uint64_t fd) {
    struct stat status;
    return SYS(fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           (status.st_rdev == DEVICE_RANDOM || status.st_rdev == DEVICE_URANDOM);
}

static void fill_vectors(struct thread *t, uint64_t vectors, uint64_t size) {
    for (struct iovec part; size && guest_read(&part, vectors, sizeof part);
         vectors += sizeof part) {
        repeatable_fill(t, (uint64_t)part.iov_base, MIN(part.iov_len, size));
        size -= MIN(part.iov_len, size);
    }
}

void repeatable_after_syscall(struct thread *t, const struct syscall *call, long result) {
    long number = call->number;
    bool is_read = number == SYS_read || number == SYS_pread64;
    bool is_vectored = number == SYS_readv || number == SYS_preadv || number == SYS_preadv2;
    if (result <= 0)
        return;
    if (number == SYS_getrandom)
        repeatable_fill(t, call->arguments[0], (uint64_t)result);
    else if (is_read && is_random_device(call->arguments[0]))
        repeatable_fill(t, call->arguments[1], (uint64_t)result);
    else if (is_vectored && is_random_device(call->arguments[0]))
        fill_vectors(t, call->arguments[1], (uint64_t)result);
}
