#include "engine/runtime/channel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

enum {
    LIVENESS_CHECK_MS = 100,
    PASSES_UNTIL_FORGOTTEN = 3,
    PASSES_UNTIL_UNHEARD = 100,
    STATUS_ENGINE_FAILED = 125
};

const struct session *session;
struct process_block *process;

static struct session_desk *desk;
static bool is_forgotten; /* the recorder does not know of this ring, or cannot read it */
static uint64_t committed, tail;
static struct record open_header; /* of the record being written */
static uint64_t head;             /* with the record being written */
static uint64_t next_wake_at;     /* the recorder is woken each half ring */

static void *map_file(void *address, int fd, uint64_t offset, size_t size) {
    return (void *)memory_map((uint64_t)address, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_NORESERVE | MAP_FIXED, fd, offset);
}

static void take_process(struct process_block *block) {
    process = block;
    SYS(mprotect, block, sizeof block->read_only, PROT_READ);
}

bool channel_open(int fd, uint64_t block) {
    const struct session *mapped =
        (void *)memory_map(0, page_size, PROT_READ, MAP_SHARED, fd, SESSION_OFFSET);
    if (is_error((long)mapped) || mapped->magic != SESSION_MAGIC)
        return false;
    session = mapped;
    desk = map_file(pages_map(page_size), fd, 0, page_size);
    if (is_error((long)desk))
        return false;
    take_process(channel_map(NULL, block, 0, sizeof *process));
    return true;
}

static uint64_t now_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

uint64_t channel_take_block(void) {
    return session_next_block(desk, now_ns);
}

void *channel_try_to_map(void *address, uint64_t block, uint64_t offset, size_t size) {
    /* A copy of the desk's mapping, moved to another offset, works even after the program has
     * changed its user or its root, or has used up its descriptors. */
    size = align_up(size, page_size);
    offset += block * BLOCK_SIZE;
    address = address ? address : (void *)pages_try_to_map(0, size, PROT_NONE);
    if (is_error((long)address))
        return address;
    if (!is_error(SYS(mremap, desk, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, address)) &&
        SYS(remap_file_pages, address, size, 0, offset / page_size, MAP_NONBLOCK) == 0) {
        SYS(madvise, address, size, MADV_DONTDUMP); /* a core file would fill the holes */
        return address;
    }
    long fd = file_open(session->path, O_RDWR | O_CLOEXEC);
    void *mapped = fd < 0 ? (void *)fd : map_file(address, (int)fd, offset, size);
    SYS(close, fd);
    SYS(madvise, address, size, MADV_DONTDUMP);
    return mapped;
}

void *channel_map(void *address, uint64_t block, uint64_t offset, size_t size) {
    void *mapped = channel_try_to_map(address, block, offset, size);
    if (is_error((long)mapped))
        pages_fail((long)mapped);
    return mapped;
}

bool channel_wants_instrumenting(void) {
    uint32_t wish = process->instrument;
    return wish == INSTRUMENT_ON || (wish != INSTRUMENT_OFF && engine.is_instrumenting);
}

struct process_block *channel_map_process(uint64_t block) {
    struct process_block *mapped = channel_map(NULL, block, 0, sizeof *mapped);
    mapped->instrument = channel_wants_instrumenting() ? INSTRUMENT_ON : INSTRUMENT_OFF;
    return mapped;
}

void channel_unmap_process(struct process_block *block) {
    pages_unmap(block, sizeof *block);
}

void channel_adopt(struct process_block *block) {
    channel_unmap_process(process);
    take_process(block);
    head = committed = tail = next_wake_at = 0;
}

void channel_close(void) {
    is_forgotten = true;
    memory_map((uint64_t)process, sizeof *process, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void say(const char *sentence) {
    char line[512];
    SYS(write, 2, line, text_format(line, sizeof line, "arcprof: %s\n", sentence));
}

static bool recorder_is_gone(void) {
    if (session->finished || is_forgotten)
        return true;
    if (!(session->recorder_life.word & FUTEX_OWNER_DIED))
        return false;
    if (!atomic_exchange(&desk->loss_was_told, 1))
        say("The recorder process died, so this run leaves no profile. The program goes on.");
    return true;
}

void channel_wake_recorder(void) {
    next_wake_at = head + RING_SIZE / 2;
    desk->doorbell++;
    futex_wake(&desk->doorbell);
}

static bool wait_for_tail(uint64_t wanted) {
    uint32_t first_pass = session->passes_since_loss, first_unheard = process->passes_without_head;
    for (bool has_rung = false;; has_rung = true) {
        uint32_t progress = process->progress, passes = session->passes_since_loss - first_pass;
        if ((tail = process->tail) >= wanted)
            return true;
        is_forgotten |= (!tail && passes >= PASSES_UNTIL_FORGOTTEN) ||
                        process->passes_without_head - first_unheard >= PASSES_UNTIL_UNHEARD;
        if (recorder_is_gone())
            return false;
        process->head = number_encode(committed); /* the program may have written over it */
        if (!has_rung)
            channel_wake_recorder();
        futex_wait(&process->progress, progress, LIVENESS_CHECK_MS);
    }
}

static struct record *record_at(uint64_t position) {
    return (struct record *)(process->ring + position % RING_SIZE);
}

static struct record *take_room(enum record_type type, size_t size) {
    if (head + size > tail + RING_SIZE && !wait_for_tail(head + size - RING_SIZE))
        tail = head;
    open_header = (struct record){type, (uint32_t)size, 0};
    head += size;
    return record_at(committed);
}

void *channel_begin(enum record_type type, size_t size) {
    size = align_up(size, 8);
    size_t left = RING_SIZE - head % RING_SIZE;
    if (size > left) {
        take_room(RECORD_PAD, left);
        channel_commit();
    }
    return take_room(type, size);
}

void channel_commit(void) {
    struct record *record = record_at(committed);
    open_header.check = record_check(&open_header, record + 1, committed);
    *record = open_header;
    committed = head;
    atomic_store_explicit(&process->head, number_encode(head), memory_order_release);
    if (head >= next_wake_at + RING_SIZE / 4)
        channel_wake_recorder();
}

bool channel_request(void) {
    channel_commit();
    return wait_for_tail(head);
}

static void send_warning(const char *sentence, bool is_fatal) {
    size_t size = strlen(sentence) + 1;
    struct record_warning *record = channel_begin(RECORD_WARNING, sizeof *record + size);
    record->is_fatal = is_fatal;
    memcpy(record->sentence, sentence, size);
    channel_commit();
}

void channel_warn(const char *sentence) {
    send_warning(sentence, false);
}

void channel_end(int status, int signal, enum process_ending ending) {
    struct record_end *record = channel_begin(RECORD_END, sizeof *record);
    record->status = status;
    record->signal = signal;
    record->ending = ending;
    record->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    /* Linux's other clocks of the calling process need no system call that a filter may forbid. */
    enum { CLOCK_USER_AND_KERNEL = -8, CLOCK_USER = -7 };
    enum {
        PARTS = 1000
    }; /* they go by ticks, which a busy machine's process may miss: take a share */
    uint64_t user_ns = clock_ns(CLOCK_USER), all_ns = clock_ns(CLOCK_USER_AND_KERNEL);
    record->kernel_ns = record->cpu_ns / PARTS * ((all_ns - user_ns) / MAX(all_ns / PARTS, 1));
    channel_request();
}

void channel_fail(const char *sentence, enum process_ending ending) {
    if (process && !recorder_is_gone()) {
        head = committed; /* a record may be half written */
        send_warning(sentence, true);
        channel_end(STATUS_ENGINE_FAILED, 0, ending);
    } else {
        say(sentence);
    }
    for (;;)
        SYS(exit_group, STATUS_ENGINE_FAILED);
}

void engine_fail(const char *sentence) {
    channel_fail(sentence, ENDING_REFUSED);
}

uint32_t channel_pack_arguments(char *to, size_t size, uint64_t list) {
    uint32_t used = 0;
    for (uint64_t text; used < size && guest_read(&text, list, 8) && text; list += 8) {
        guest_read_string(to + used, text, size - used);
        used += strlen(to + used) + 1;
    }
    return used;
}
