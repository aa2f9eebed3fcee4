#include "record/session/session_file.h"

#include "base/alloc.h"
#include "process/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The limit on file sizes applies to a sparse file in memory too, but only while it is resized. */
static bool resize(int fd, struct error *err) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    struct rlimit lifted = {RLIM_INFINITY, RLIM_INFINITY};
    if (limit.rlim_cur < SESSION_FILE_SIZE && setrlimit(RLIMIT_FSIZE, &lifted) != 0) {
        error_set_cause(err, "the hard limit on file sizes forbids the large, sparse memory file "
                             "that holds the counters");
        return error_set_remedy(err, "make it a soft limit (ulimit -S -f), or set it in a script "
                                     "that arcprof runs");
    }
    bool ok = ftruncate(fd, (off_t)SESSION_FILE_SIZE) == 0 ||
              error_set_cause(err, "cannot size the counters' memory file: %s", strerror(errno));
    setrlimit(RLIMIT_FSIZE, &limit);
    return ok;
}

bool session_file_create(struct session_file *file, const struct engine_config *config,
                         struct error *err) {
    file->fd = memfd_create("arcprof-session", 0);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0) {
        error_set_cause(err, "cannot make the counters' memory file (memfd_create: %s)",
                        strerror(errno));
        return error_set_remedy(err, "allow that system call, or use 'arcprof sample'");
    }
    file->inode = status.st_ino;
    if (!resize(file->fd, err))
        return false;
    file->desk = session_map(file, 0, SESSION_OFFSET + sizeof *file->shared);
    if (!file->desk)
        return error_set_cause(err, "cannot map the counters' memory file: %s", strerror(errno));
    file->shared = (struct session *)((char *)file->desk + SESSION_OFFSET);
    file->shared->magic = SESSION_MAGIC;
    file->shared->config = *config;
    file->desk->next_block = number_encode(1);
    return true;
}

void session_file_close(struct session_file *file) {
    munmap(file->desk, SESSION_OFFSET + sizeof *file->shared);
    close(file->fd);
}

static off_t position(uint64_t block, uint64_t offset) {
    return (off_t)(block * BLOCK_SIZE + offset);
}

static uint64_t now_ns(void) {
    return (uint64_t)monotonic_ns();
}

uint64_t session_take_block(const struct session_file *file) {
    return session_next_block(file->desk, now_ns);
}

void *session_map(const struct session_file *file, uint64_t block, size_t size) {
    if (block >= SESSION_FILE_SIZE / BLOCK_SIZE)
        return NULL;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, position(block, 0));
    return memory == MAP_FAILED ? NULL : memory;
}

bool session_is_mapped_by(const struct session_file *file, uint64_t block,
                          const struct memory_mapping *mapping) {
    return mapping->inode == file->inode && mapping->offset == block * BLOCK_SIZE;
}

void session_read(const struct session_file *file, uint64_t block, uint64_t offset, void *bytes,
                  size_t size) {
    atomic_thread_fence(memory_order_acquire); /* an earlier read may have told what there is */
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(file->fd, (char *)bytes + done, size - done, position(block, offset + done));
        if (got <= 0) {
            memset((char *)bytes + done, 0, size - done);
            return;
        }
        done += (size_t)got;
    }
}

void session_punch(const struct session_file *file, uint64_t block) {
    if (block)
        fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, position(block, 0),
                  (off_t)BLOCK_SIZE);
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, unsigned timeout_ms) {
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout, NULL, 0);
}

void futex_signal(_Atomic uint32_t *word) {
    atomic_fetch_add(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
