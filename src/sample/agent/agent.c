/* The library that the timer method preloads. It gives every thread a timer on its own CPU time,
 * whose handler posts the registers and the stack to the mailbox. */
#include "sample/agent/mailbox.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* It stands in for the C library's function of that name. */
#define INTERPOSED __attribute__((visibility("default")))

/* Few programs use it, and it does no harm to one that resets every handler. */
enum { TIMER_SIGNAL = SIGURG };
enum { WAIT_NS = 200 * 1000, MAX_WAITS = 250 };

static struct mailbox *mailbox;
static atomic_bool has_posted;
static pid_t traced_pid; /* ours if we are traced; a child of vfork shares it with its parent */
static pthread_key_t timer_key;
static _Thread_local struct {
    uintptr_t low, high; /* of the stack */
    timer_t timer;
    bool has_timer;
} self __attribute__((tls_model("initial-exec")));

static pid_t thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

static int claim_slot(void) {
    for (int i = 0; i < MAILBOX_SLOTS; i++) {
        unsigned char expected = SLOT_FREE;
        if (atomic_compare_exchange_strong(&mailbox->states[i], &expected, SLOT_WRITING))
            return i;
    }
    return -1;
}

static void fill_slot(struct mailbox_slot *slot, const void *context) {
    cpu_read_signal_context(context, slot->registers);
    slot->pid = getpid();
    slot->tid = thread_id();
    uintptr_t sp = slot->registers[host_cpu.sp];
    size_t size = sp >= self.low && sp < self.high ? self.high - sp : 0;
    slot->stack_size = (uint32_t)(size < MAILBOX_STACK ? size : MAILBOX_STACK);
    memcpy(slot->stack, (const void *)sp, slot->stack_size);
}

static void disarm_timer(void) {
    if (self.has_timer)
        timer_settime(self.timer, 0, &(struct itimerspec){0}, NULL);
}

static bool was_attached_to(void) {
    for (int i = 0; mailbox->traced && i < MAILBOX_TRACEES; i++)
        if (mailbox->attached[i] && mailbox->attached[i] == thread_id())
            return true;
    return false;
}

static void on_timer(int number, siginfo_t *info, void *context) {
    (void)number;
    if (info->si_code != SI_TIMER || mailbox->is_closed)
        return;
    if (was_attached_to()) {
        disarm_timer();
        return;
    }
    int saved_errno = errno, index = claim_slot();
    uint32_t weight = 1 + (uint32_t)info->si_overrun;
    if (index < 0) {
        mailbox->lost += weight;
        return;
    }
    struct mailbox_slot *slot = &mailbox->slots[index];
    fill_slot(slot, context);
    slot->weight = weight;
    bool is_first = slot->is_first = !atomic_exchange(&has_posted, true);
    mailbox->states[index] = SLOT_FULL;
    for (int i = 0; is_first && i < MAX_WAITS && mailbox->states[index] == SLOT_FULL; i++)
        syscall(SYS_nanosleep, &(struct timespec){0, WAIT_NS}, NULL); /* no cancellation point */
    errno = saved_errno;
}

static void start_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL};
    event._sigev_un._tid = thread_id();
    struct timespec period = {mailbox->period_ns / 1000000000, mailbox->period_ns % 1000000000};
    mailbox->threads++;
    self.has_timer =
        traced_pid != getpid() && timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
    if (!self.has_timer) {
        mailbox->timers_refused += traced_pid != getpid();
        return;
    }
    pthread_setspecific(timer_key, &self);
    timer_settime(self.timer, 0, &(struct itimerspec){period, period}, NULL);
}

static void stop_timer(void *unused) {
    (void)unused;
    if (self.has_timer)
        timer_delete(self.timer);
}

static void start_thread(void) {
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            self.low = (uintptr_t)low;
            self.high = self.low + size;
        }
        pthread_attr_destroy(&attributes);
    }
    start_timer();
}

/* A tracer is told of every signal, and a debugger might take ours for the program's. */
static void notice_tracer(void) {
    static const char label[] = "\nTracerPid:";
    char text[1024] = {0};
    int saved_errno = errno, fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    const char *line = read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    close(fd);
    long tracer = line ? strtol(line + strlen(label), NULL, 10) : 0;
    if (tracer && tracer != mailbox->outer_tracer) {
        traced_pid = getpid();
        mailbox->traced++;
    }
    errno = saved_errno;
}

static void restart_after_fork(void) {
    notice_tracer();
    has_posted = false;
    start_timer();
}

/* glibc's pthread_atfork() links to a function that musl lacks, and musl's programs load us too. */
static void watch_forks(void) {
    typedef void hook(void);
    int (*in_glibc)(hook *, hook *, hook *, void *) = dlsym(RTLD_DEFAULT, "__register_atfork");
    int (*standard)(hook *, hook *, hook *) =
        in_glibc ? NULL : dlsym(RTLD_DEFAULT, "pthread_atfork");
    if (in_glibc)
        in_glibc(NULL, NULL, restart_after_fork, NULL);
    else if (standard)
        standard(NULL, NULL, restart_after_fork);
}

__attribute__((constructor)) static void start_process(void) {
    const char *path = getenv(MAILBOX_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    bool is_mailbox = lseek(fd, 0, SEEK_END) == sizeof *mailbox;
    void *shared = is_mailbox
                       ? mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    if (shared == MAP_FAILED || pthread_key_create(&timer_key, stop_timer) != 0)
        return;
    mailbox = shared;
    struct sigaction action = {.sa_sigaction = on_timer,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(TIMER_SIGNAL, &action, NULL);
    watch_forks();
    notice_tracer();
    start_thread();
}

struct thread_launch {
    void *(*routine)(void *);
    void *argument;
};

static void *run_thread(void *boxed) {
    struct thread_launch start = *(struct thread_launch *)boxed;
    free(boxed);
    start_thread();
    return start.routine(start.argument); /* a tail call, so stacks do not show us */
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*routine)(void *), void *argument) {
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) =
        dlsym(RTLD_NEXT, "pthread_create");
    struct thread_launch *start = mailbox ? malloc(sizeof *start) : NULL;
    if (!start)
        return create(thread, attributes, routine, argument);
    *start = (struct thread_launch){routine, argument};
    int status = create(thread, attributes, run_thread, start);
    if (status != 0)
        free(start);
    return status;
}

/* The C libraries disagree on the type of the request, so this one goes by another name here. */
INTERPOSED long on_ptrace(int request, ...) __asm__("ptrace");

long on_ptrace(int request, ...) {
    va_list arguments;
    va_start(arguments, request);
    pid_t tid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);
    va_end(arguments);
    if (mailbox && request == PTRACE_TRACEME) {
        disarm_timer();
        traced_pid = getpid();
        mailbox->traced++;
    } else if (mailbox && (request == PTRACE_ATTACH || request == PTRACE_SEIZE)) {
        mailbox->attached[mailbox->traced++ % MAILBOX_TRACEES] = tid;
    }
    int saved_errno = errno; /* a caller that peeks has cleared it */
    long (*real)(int, ...) = dlsym(RTLD_NEXT, "ptrace");
    errno = saved_errno;
    return real(request, tid, address, data);
}
