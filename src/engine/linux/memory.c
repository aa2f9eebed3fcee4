/* System calls that change what is code. Those that touch code keep the engine's lock, so that no
 * thread translates from memory that the code map describes wrongly. */
#include "engine/linux/syscalls.h"

#include "engine/linux/late_code.h"
#include "engine/linux/placement.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

#include <sys/mman.h>
#include <sys/shm.h>

static uint64_t end_of(uint64_t start, uint64_t length) {
    return start + align_up(length, page_size);
}

static void keep_off_code_cache(uint64_t start, uint64_t end) {
    if (start % page_size ||
        !(code_cache_overlaps(start, end) || placement_is_in_the_way(start, end)))
        return;
    char sentence[200];
    text_format(
        sentence, sizeof sentence,
        "The program claims the addresses from 0x%lx to 0x%lx, where the profiler keeps its "
        "code or the program's; try 'arcprof sample'.",
        start, end);
    engine_fail(sentence);
}

/* The translator reads code, so none may be execute-only. */
static int make_readable(uint64_t *protection) {
    *protection |= (*protection & PROT_EXEC) ? PROT_READ : 0;
    return (int)*protection;
}

static bool is_refused_code(const struct thread *t, int protection) {
    return t->settings->write_execute_rule && (protection & PROT_EXEC) && (protection & PROT_WRITE);
}

/* The engine's mappings count against the kernel's limit on their number. */
static long explain(long result) {
    enum { MANY_THREADS = 1000 };
    static bool has_warned;
    if (result == -ENOMEM && engine.threads_alive > MANY_THREADS && !has_warned &&
        (has_warned = pages_are_too_scattered()))
        channel_warn("The program was refused memory because it has too many mappings, of which "
                     "the profiler takes some for each thread. Raise the limit (sysctl "
                     "vm.max_map_count).");
    return result;
}

static long map(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t wanted = call.arguments[0], length = call.arguments[1], flags = call.arguments[3];
    int protection = make_readable(&call.arguments[2]);
    bool is_fixed = flags & MAP_FIXED;
    if (is_fixed)
        keep_off_code_cache(wanted, end_of(wanted, length));
    /* The GNU loader passes a flag that has long meant nothing. */
    bool is_direct = flags == (MAP_PRIVATE | MAP_DENYWRITE);
    bool is_reservation = flags == (MAP_PRIVATE | MAP_ANONYMOUS) && protection == PROT_NONE;
    int library = is_direct        ? (int)call.arguments[4]
                  : is_reservation ? placement_file_to_come(t->pc)
                                   : -1;
    bool is_library = !wanted && library >= 0;
    if (is_library)
        call.arguments[0] =
            placement_suggest(library, length, is_direct ? page_size : LARGEST_PAGE);
    if (!is_library && !(protection & PROT_EXEC) &&
        !(is_fixed && code_map_overlaps(wanted, end_of(wanted, length))))
        return syscall_run(t, &call);
    long start = syscall_run_locked(t, &call);
    if (is_library && !is_error(start))
        placement_note_mapped((uint64_t)start, length);
    if (!is_error(start))
        code_map_add((uint64_t)start, end_of((uint64_t)start, length), protection,
                     flags & MAP_SHARED, (flags & MAP_ANONYMOUS) ? -1 : (int)call.arguments[4],
                     call.arguments[5]);
    return start;
}

long sys_mmap(struct thread *t) {
    if (is_refused_code(t, (int)syscall_argument(t, 2)))
        return -EACCES;
    long start = explain(map(t));
    uint64_t end = end_of((uint64_t)start, syscall_argument(t, 1));
    uint64_t flags = syscall_argument(t, 3);
    if (!is_error(start) && !(flags & MAP_ANONYMOUS))
        late_code_note((uint64_t)start, end, syscall_argument(t, 5),
                       !(flags & (MAP_SHARED | MAP_DENYWRITE)));
    if (is_error(start) || settings_lock_new((uint64_t)start, end))
        return start;
    SYS(munmap, start, end - (uint64_t)start);
    code_map_remove((uint64_t)start, end);
    return -EAGAIN;
}

long sys_brk(struct thread *t) {
    long before = engine.future_locking ? SYS(brk, 0) : 0, after = syscall_pass_on(t);
    if (before && !is_error(after) &&
        !settings_lock_new(end_of(0, (uint64_t)before), end_of(0, (uint64_t)after)))
        return SYS(brk, before);
    return after;
}

long sys_munmap(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t start = call.arguments[0], end = end_of(start, call.arguments[1]);
    keep_off_code_cache(start, end);
    data_forget_range(start, end);
    if (!code_map_overlaps(start, end))
        return syscall_run(t, &call);
    long result = syscall_run_locked(t, &call);
    if (result == 0) {
        code_map_remove(start, end);
        placement_note_unmapped(start, end);
    }
    return result;
}

long sys_mprotect(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t start = call.arguments[0], end = end_of(start, call.arguments[1]);
    int protection = make_readable(&call.arguments[2]);
    if (code_cache_overlaps(start, end))
        return -ENOMEM; /* natively nothing is there */
    if (is_refused_code(t, protection) ||
        (t->settings->write_execute_rule && (protection & PROT_EXEC) &&
         !code_map_is_executable(start, end)))
        return -EACCES;
    if (!(protection & PROT_EXEC) && !code_map_overlaps(start, end))
        return explain(syscall_run(t, &call));
    long result = syscall_run_locked(t, &call);
    if (result == 0 && (protection & PROT_GROWSDOWN))
        start = MIN(start, engine.main_stack_low);
    if (result == 0 && start < end &&
        (code_map_overlaps(start, end) || !late_code_add(start, end, protection)))
        code_map_protect(start, end, protection);
    return result;
}

long sys_mremap(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t old = call.arguments[0], old_end = end_of(old, call.arguments[1]);
    uint64_t length = call.arguments[2], flags = call.arguments[3], wanted = call.arguments[4];
    bool is_fixed = flags & MREMAP_FIXED;
    if (is_fixed)
        keep_off_code_cache(wanted, end_of(wanted, length));
    if (!code_map_overlaps(old, old + 1) &&
        !(is_fixed && code_map_overlaps(wanted, end_of(wanted, length))))
        return syscall_run(t, &call);
    int protection = code_map_locate(old).is_executable ? PROT_EXEC : PROT_NONE;
    long start = syscall_run_locked(t, &call);
    if (is_error(start))
        return start;
    if (old_end > old)
        code_map_remove(old, old_end);
    code_map_add((uint64_t)start, end_of((uint64_t)start, length), protection, true, -1, 0);
    return start;
}

long sys_shmat(struct thread *t) {
    struct syscall call = syscall_of(t);
    int protection = ((call.arguments[2] & SHM_EXEC) ? PROT_EXEC : 0) |
                     ((call.arguments[2] & SHM_RDONLY) ? 0 : PROT_WRITE);
    if (is_refused_code(t, protection))
        return -EACCES;
    long start = syscall_run_locked(t, &call);
    struct shmid_ds segment;
    if (is_error(start) || SYS(shmctl, call.arguments[0], IPC_STAT, &segment) != 0)
        return start;
    uint64_t end = end_of((uint64_t)start, segment.shm_segsz);
    code_map_add((uint64_t)start, end, protection, true, -1, 0);
    settings_lock_new((uint64_t)start, end);
    return start;
}

long sys_shmdt(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t start = call.arguments[0], end = start;
    long result = syscall_run_locked(t, &call);
    while (result == 0 && code_map_overlaps(end, end + 1) && !page_is_mapped(end))
        end += page_size;
    if (end > start)
        code_map_remove(start, end);
    return result;
}
