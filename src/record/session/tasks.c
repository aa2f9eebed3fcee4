#include "record/session/tasks.h"

#include "base/io/descriptors.h"
#include "process/proc.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct executable *executable_open(const struct mapped_file *mapped) {
    struct error ignored;
    int fd = descriptor_keep(mapped_file_open(mapped, &ignored));
    if (fd < 0)
        return NULL;
    struct executable *executable = xmalloc(sizeof *executable);
    *executable = (struct executable){fd, 1};
    return executable;
}

struct executable *executable_share(struct executable *executable) {
    if (executable)
        executable->users++;
    return executable;
}

void executable_release(struct executable *executable) {
    if (!executable || --executable->users)
        return;
    close(executable->fd);
    free(executable);
}

struct process *tasks_find_image(const struct recorder *r, const struct process *asker, pid_t tid) {
    pid_t pid = process_is_reachable(asker) ? proc_status_id(tid, "Tgid") : 0;
    for (size_t i = r->processes.count; pid && i--;) {
        struct process *p = r->processes.items[i];
        if (!p->is_hidden && p->watched_pid == pid && p->state < PROCESS_OVER)
            return p;
    }
    return NULL;
}

/* Whatever a block says, the kernel gives the signal only to a thread of that process. */
void tasks_get_attention(const struct recorder *r, const struct process *p, bool interrupts) {
    for (size_t i = 0; i < p->threads.count; i++) {
        struct thread_block *shared =
            session_map(&r->file, p->threads.items[i].block, sizeof *shared);
        if (!shared)
            continue;
        atomic_fetch_or(&shared->attention, ATTENTION_CONTROL);
        uint32_t state = atomic_load(&shared->state);
        siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_QUEUE};
        info.si_value.sival_int = POKE_MARK;
        if (shared->tid && (state == THREAD_RUNNING ||
                            (interrupts && state == THREAD_IN_SYSCALL && !shared->is_deaf)))
            syscall(SYS_rt_tgsigqueueinfo, p->watched_pid, shared->tid, SIGSEGV, &info);
        munmap(shared, sizeof *shared);
    }
}

bool tasks_ask_to_leave(const struct recorder *r, struct process *p) {
    atomic_store(&p->ring.shared->tracer_mark, POKE_MARK);
    char state = proc_state(p->watched_pid);
    if (!state || strchr("TtZ", state)) /* it will see the mark before its next instruction */
        return false;
    if (p->state == PROCESS_IN_EXEC)
        return p->exec_is_followed || process_is_image(r, p, p->watched_pid);
    if (p->state == PROCESS_RUNNING) /* each time, since more threads may be known by now */
        tasks_get_attention(r, p, true);
    return true;
}
