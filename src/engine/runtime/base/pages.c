/* The engine's mappings. */
#include "engine/runtime/base/limits.h"

#include <sys/mman.h>

enum { ADVICE_GUARD_INSTALL = 102 };

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

/* They go in a zone far under the kernel's own choices, so that the engine never fills a hole that
 * the program has just made and means to use again. */
static _Atomic uint64_t zone_used;

/* Just under where the kernel would have put a position-independent program: at two thirds of the
 * addresses. ThreadSanitizer refuses to start if it finds memory in most other places. */
static uint64_t zone_end(void) {
    uint64_t all = (uint64_t)1 << (64 - __builtin_clzl((uint64_t)&carried));
    return align_down(all / 3 * 2, HUGE_PAGE) - HUGE_PAGE;
}

static uint64_t zone_size(void) {
    return zone_end() / 8;
}

static uint64_t next_hint(size_t size) {
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : page_size;
    size = align_up(size, page_size) + alignment - page_size;
    uint64_t hint = zone_end() - (atomic_fetch_add(&zone_used, size) + size) % zone_size();
    return align_up(align_down(hint, page_size), alignment);
}

/* The program may have mappings in the gaps between the segments. */
static bool is_in_engine_image(uint64_t page) {
    uint64_t base = (uint64_t)&__ehdr_start;
    const Elf64_Phdr *first = (const Elf64_Phdr *)(base + __ehdr_start.e_phoff);
    for (const Elf64_Phdr *s = first; s < first + __ehdr_start.e_phnum; s++)
        if (s->p_type == PT_LOAD && page >= align_down(base + s->p_vaddr, page_size) &&
            page < base + s->p_vaddr + s->p_memsz)
            return true;
    return false;
}

bool pages_are_own(uint64_t start) {
    return zone_end() - start <= MIN(zone_used, zone_size()) + page_size ||
           is_in_engine_image(start) || heap_reserve_holds(start);
}

long pages_try_to_map(uint64_t address, size_t size, int protection) {
    limits_note_own((int64_t)size, true);
    long pages = memory_map(address ? address : next_hint(size), size, protection,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_error(pages))
        limits_note_own(-(int64_t)size, true);
    return pages;
}

void *pages_map(size_t size) {
    long pages = pages_try_to_map(0, size, PROT_READ | PROT_WRITE);
    if (is_error(pages))
        pages_fail(pages);
    return (void *)pages;
}

void pages_unmap(void *pages, size_t size) {
    SYS(munmap, pages, size);
    limits_note_own(-(int64_t)size, true);
}

/* The kernel refuses if the program has locked them, and qemu-user may only claim success. */
static void zero_by_advice(volatile char *pages, size_t size, int advice) {
    if (!size)
        return;
    pages[0] = 1;
    if (SYS(madvise, pages, size, advice) != 0 || pages[0])
        memset((char *)pages, 0, size);
}

void pages_zero(void *pages, size_t size) {
    zero_by_advice(pages, size, MADV_DONTNEED);
}

void pages_zero_shared(void *pages, size_t size) {
    zero_by_advice(pages, size, MADV_REMOVE);
}

/* qemu-user accepts any advice, and follows little. */
static bool is_advice_heeded(void) {
    static _Atomic long answer = 1;
    if (answer == 1)
        answer = SYS(madvise, 0, 0, -1);
    return answer != 0;
}

void page_guard(void *page) {
    /* The first way, where the kernel has it, does not split the mapping. */
    long result =
        is_advice_heeded() ? SYS(madvise, page, page_size, ADVICE_GUARD_INSTALL) : -EINVAL;
    if (result != 0 && (result = SYS(mprotect, page, page_size, PROT_NONE)) != 0)
        pages_fail(result);
}

bool page_is_mapped(uint64_t address) {
    unsigned char is_resident;
    return SYS(mincore, align_down(address, page_size), page_size, &is_resident) == 0;
}

bool mappings_visit(void (*visit)(uint64_t start, uint64_t end, void *context), void *context) {
    /* The kernel joins like neighbours, such as the engine's last variables and a mapping of the
     * program's. This makes them unlike. */
    SYS(madvise, align_down((uint64_t)_end - 1, page_size), page_size, MADV_DONTDUMP);
    int fd = file_open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    char text[4 * KIB], line[40] = "";
    size_t column = 0, dash = 0;
    for (long length; (length = SYS(read, fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + length; at++) {
            if (*at == '\n') {
                visit(text_number(line, 16), text_number(line + dash + 1, 16), context);
                column = dash = 0;
            } else if (column < sizeof line - 1) {
                dash = !dash && *at == '-' ? column : dash;
                line[column++] = *at;
            }
        }
    }
    return SYS(close, fd) == 0;
}

static void count_mapping(uint64_t start, uint64_t end, void *count) {
    (void)start, (void)end;
    ++*(uint64_t *)count;
}

bool pages_are_too_scattered(void) {
    enum { MARGIN = 8 };
    char limit[24];
    uint64_t count = 0;
    return file_read_start("/proc/sys/vm/max_map_count", limit, sizeof limit) &&
           mappings_visit(count_mapping, &count) && count + MARGIN > text_number(limit, 10);
}

struct address_use {
    uint64_t mapped, highest;
};

static void add_mapping(uint64_t start, uint64_t end, void *context) {
    struct address_use *use = context;
    use->mapped += end - start;
    if (end <= (uint64_t)1 << ARCH_ADDRESS_BITS)
        use->highest = end;
}

/* Each thread takes some 200 MiB of them, and some kernels give a process only 512 GiB. */
static bool addresses_are_used_up(void) {
    struct address_use use = {0};
    return mappings_visit(add_mapping, &use) && use.mapped > use.highest / 8 * 7;
}

static const char *cause_of(long error) {
    if (error == -EAGAIN)
        return "the limit on locked memory is reached; raise it (ulimit -l)";
    if (error == -EMFILE || error == -ENFILE)
        return "this kernel lacks remap_file_pages, and no descriptor is free; raise the limit "
               "(ulimit -n)";
    if (error != -ENOMEM)
        return "the kernel or a sandbox refuses it; try 'arcprof sample'";
    if (pages_are_too_scattered())
        return "the process has too many mappings; raise the limit (sysctl vm.max_map_count)";
    if (limits_on_addresses() != UINT64_MAX)
        return "the limit on memory is reached; raise it (ulimit -v, ulimit -d)";
    if (addresses_are_used_up())
        return "the process has run out of addresses; use fewer threads, or try 'arcprof sample'";
    return "the system has none left to promise (sysctl vm.overcommit_memory)";
}

void pages_fail(long error) {
    char sentence[256];
    text_format(sentence, sizeof sentence, "The profiler cannot map memory (error %d): %s.",
                (int)-error, cause_of(error));
    engine_fail(sentence);
}
