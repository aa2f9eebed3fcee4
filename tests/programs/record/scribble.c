/* scribble PART VALUE [ENDING]: writes over one part of the memory that its engine shares with the
 * recorder, between rounds of the same work.
 *
 * PART is a name in spoil_part()'s table, or "nothing". PART:N is only its Nth word that is not 0.
 * The exit status is 3 if there is no such part or word.
 * A VALUE of +N adds N to each word that is not 0. Any other is a byte to fill the part with.
 * An ENDING changes what happens around the write:
 *     alone       no thread or child is started afterwards
 *     pause       it waits until the recorder has seen the write
 *     kill        it ends by SIGKILL
 *     filter      a seccomp filter kills it
 *     keep_on     another thread goes on writing
 *     fork_first  the write comes just after a fork */
#include "protocol/counters.h"
#include "protocol/records.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa)) static
enum { LEAVES = 1000, COUNTERS_SEEN = 1 << 16 };

static struct session_desk *desk;
static struct process_block *process;
static struct thread_block *thread;
static struct frame *frames;
static const struct session *session;
static int writable_others; /* shared mappings that the program should not be able to write to */
static const char *value;
static _Atomic long rounds_spoilt;

static void find_parts(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512], rights[8]; fgets(line, sizeof line, maps);) {
        unsigned long start, end, offset;
        if (!strstr(line, "arcprof-session") ||
            sscanf(line, "%lx-%lx %7s %lx", &start, &end, rights, &offset) != 4)
            continue;
        if (offset == SESSION_OFFSET)
            session = (void *)start;
        if (strcmp(rights, "rw-s") != 0)
            continue;
        if (offset == 0)
            desk = (void *)start;
        else if (offset % BLOCK_SIZE == sizeof process->read_only)
            process = (void *)(start - sizeof process->read_only);
        else if (offset % BLOCK_SIZE == 0 && end - start > THREAD_COUNTERS + 8 * COUNTERS_SEEN)
            thread = (void *)start;
        else if (offset % BLOCK_SIZE != THREAD_SIMULATION)
            writable_others++;
    }
    fclose(maps);
    frames = thread ? (void *)((char *)thread + THREAD_FRAMES) : NULL;
}

/* Without the C library, whose first use would add records while the ring is being spoilt. */
FUNCTION void scribble(volatile void *start, size_t size, int adds, long number) {
    for (size_t i = 0; adds && i < size / 8; i++)
        if (((volatile int64_t *)start)[i])
            ((volatile int64_t *)start)[i] += number;
    for (size_t i = 0; !adds && i < size; i++)
        ((volatile char *)start)[i] = (char)number;
}

static void spoil(volatile void *start, size_t size) {
    scribble(start, size, *value == '+', strtol(value, NULL, 0));
}

static volatile int64_t *counters(void) {
    return (int64_t *)((char *)thread + THREAD_COUNTERS);
}

static volatile int64_t *nth_used(volatile int64_t *words, size_t count, const char *number) {
    long left = strtol(number, NULL, 10);
    for (size_t i = 0; i < count; i++)
        if (words[i] && left-- == 0)
            return &words[i];
    exit(3);
}

static void spoil_part(const char *part) {
#define FIELD(block, name)                                                                         \
    { #name, &(block)->name, sizeof(block)->name }
    const struct {
        const char *name;
        volatile void *start;
        size_t size;
    } parts[] = {
        {"desk", desk, sizeof *desk},
        FIELD(process, head),
        FIELD(process, instrument),
        FIELD(process, ring),
        {"process", &process->head, sizeof *process - sizeof process->read_only},
        FIELD(thread, attention),
        FIELD(thread, state),
        FIELD(thread, tid),
        FIELD(thread, seal),
        FIELD(thread, lifetimes),
        FIELD(thread, is_collecting),
        FIELD(thread, entries_start),
        FIELD(thread, entry_words),
        FIELD(thread, gap_start),
        FIELD(thread, gap_end),
        FIELD(thread, slow_calls),
        FIELD(thread, epoch),
        FIELD(thread, profiler_ns),
        FIELD(thread, clock_offset),
        FIELD(thread, totals),
        {"thread", thread, sizeof *thread},
        {"counters", counters(), 8 * COUNTERS_SEEN},
        {"entries", counters() + thread->entries_start, 8 * (size_t)thread->entry_words},
        {"frames", frames, 4096},
    };
    size_t length = strcspn(part, ":");
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (strlen(parts[i].name) != length || strncmp(part, parts[i].name, length) != 0)
            continue;
        if (part[length])
            spoil(nth_used(parts[i].start, parts[i].size / 8, part + length + 1), 8);
        else
            spoil(parts[i].start, parts[i].size);
        return;
    }
    if (strcmp(part, "nothing") != 0)
        exit(3);
}

FUNCTION int leaf(int n) {
    return n + 1;
}

FUNCTION void *work(void *unused) {
    for (int i = 0; i < LEAVES; i = leaf(i))
        continue;
    return unused;
}

/* A new thread and a child need blocks of shared memory, and replies from the recorder. */
FUNCTION void work_in_family(void) {
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    pthread_join(other, NULL);
    if (fork() == 0) {
        work(NULL);
        _exit(0);
    }
    wait(NULL);
    work(NULL);
}

/* With the recorder stopped, the records of the fork are certain to be unread. */
FUNCTION void fork_and_spoil(const char *part) {
    pid_t recorder = (pid_t)strtol(session->path + strlen("/proc/"), NULL, 10);
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", recorder);
    kill(recorder, SIGSTOP);
    for (FILE *stat; !strstr(line, ") T ") && (stat = fopen(path, "r")); fclose(stat))
        if (!fgets(line, sizeof line, stat))
            break;
    if (fork() == 0)
        _exit(0);
    spoil_part(part);
    kill(recorder, SIGCONT);
    wait(NULL);
}

FUNCTION void *keep_spoiling(void *part) {
    for (;; rounds_spoilt++)
        spoil_part(part);
    return NULL;
}

/* The kernel gives the engine no chance to say how the process ended. */
FUNCTION void die_by_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getpgid, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
          &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
    getpgid(0);
}

int main(int argc, char **argv) {
    find_parts();
    if (argc < 3 || !desk || !process || !thread || !frames || writable_others)
        return 2;
    value = argv[2];
    work(NULL);
    const char *ending = argc > 3 ? argv[3] : "";
    (strcmp(ending, "fork_first") == 0 ? fork_and_spoil : spoil_part)(argv[1]);
    if (strcmp(ending, "pause") == 0) {
        /* Each waits for the recorder's reply, so it makes a whole pass after the write. */
        dlopen("libm.so.6", RTLD_NOW);
        dlopen("libresolv.so.2", RTLD_NOW);
    }
    pthread_t spoiler;
    if (strcmp(ending, "keep_on") == 0) {
        pthread_create(&spoiler, NULL, keep_spoiling, argv[1]);
        while (rounds_spoilt < 10)
            usleep(100);
        dlopen("libm.so.6", RTLD_NOW); /* a request for which no thread is stopped */
    }
    if (strcmp(ending, "alone") == 0)
        work(NULL);
    else
        work_in_family();
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "filter") == 0)
        die_by_filter();
    return 0;
}
