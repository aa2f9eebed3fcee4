#include "base/text.h"
#include "symbols/frames/eh_frame.h"
#include "symbols/go_functions.h"
#include "symbols/internal.h"
#include "symbols/sort.h"

enum { SMALLEST_FRAME_ENTRY = 20 };

/* Evidence that something starts at an address, from the weakest to the strongest. */
enum mark_kind {
    MARK_SECTION,
    MARK_ENTRY,
    MARK_FRAME,
    MARK_LOCAL_LABEL,
    MARK_LABEL, /* global, or typed as a function; without a size */
    MARK_SIZED,
    MARK_PLT,
};

struct code_mark {
    uint64_t address;
    const char *name;
    uint32_t size; /* 0 if unknown */
    uint8_t kind;  /* enum mark_kind */
    bool is_cold;
    bool may_end_clone; /* see goes_on_from_clone() */
    bool is_weak;       /* or the symbol of an indirect function, which stands at its resolver */
};

typedef VEC(struct code_mark) mark_list;

static void add_mark(mark_list *marks, uint64_t address, uint64_t size, const char *name,
                     enum mark_kind kind) {
    VEC_PUSH(marks,
             (struct code_mark){address, name, (uint32_t)MIN(size, UINT32_MAX), .kind = kind});
}

static void mark_frame(void *context, uint64_t start, uint64_t end, bool begins_mid_frame) {
    mark_list *marks = context;
    add_mark(marks, start, end - start, NULL, MARK_FRAME);
    marks->items[marks->count - 1].is_cold = begins_mid_frame;
}

static void mark_go_function(void *marks, uint64_t start, uint64_t end, const char *name) {
    add_mark(marks, start, end - start, name, MARK_SIZED);
}

static void mark_sections(const struct binary *b, mark_list *marks) {
    for (size_t i = 0; i < b->info.section_count; i++) {
        const struct section *s = &b->info.sections[i];
        if (!(s->flags & SHF_EXECINSTR) || !s->size)
            continue;
        if (!strcmp(s->name, ".plt") || text_starts_with(s->name, ".plt.") ||
            !strcmp(s->name, ".iplt")) {
            add_mark(marks, s->address, s->size, NULL, MARK_PLT);
            continue;
        }
        bool is_function = !strcmp(s->name, ".init") || !strcmp(s->name, ".fini");
        add_mark(marks, s->address, 0, NULL, is_function ? MARK_ENTRY : MARK_SECTION);
        add_mark(marks, s->address + s->size, 0, NULL, MARK_SECTION);
    }
}

/* Assemblers' own labels, ARM's mapping symbols and NASM's "function.label". */
static bool is_internal_label(const struct symbol *s) {
    return s->binding == STB_LOCAL && (*s->name == '$' || strchr(s->name, '.'));
}

/* "f.cold" from GCC, "f.cold.1" from older ones and from LLVM. */
static bool is_cold_name(const char *name) {
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (text_starts_with(dot, ".cold") &&
            (!dot[5] || (dot[5] == '.' && dot[6] >= '0' && dot[6] <= '9')))
            return true;
    return false;
}

/* To avoid errata of the Cortex-A53, a linker moves one instruction out of its function, with a
 * jump there and a jump back. That is no call. */
static bool is_erratum_stub(const struct binary *b, const struct symbol *s) {
    return b->info.machine == EM_AARCH64 && s->binding == STB_LOCAL &&
           (text_starts_with(s->name, "e843419@") ||
            text_starts_with(s->name, "__erratum_835769_veneer_") ||
            text_starts_with(s->name, "__CortexA53843419_"));
}

/* A linker's veneer takes a call further than the 128 MiB that the instruction reaches. The C
 * library has a like jump to main(), in the middle of _start. */
static bool is_veneer(const struct binary *b, const struct symbol *s) {
    return b->info.machine == EM_AARCH64 && s->binding == STB_LOCAL &&
           (text_matches_wildcard("__*_veneer", s->name) ||
            text_matches_wildcard("__AArch64*Thunk_*", s->name) ||
            (s->type == STT_NOTYPE && strcmp(s->name, "__wrap_main") == 0));
}

static bool names_code(const struct binary *b, const struct symbol *s) {
    if (s->section == SHN_UNDEF || s->section == SHN_ABS)
        return false;
    if (s->type == STT_FUNC || s->type == STT_GNU_IFUNC)
        return true;
    return s->type == STT_NOTYPE && *s->name && binary_holds_code(b, s->address) &&
           (s->size || !is_internal_label(s));
}

/* Reads few names: in a large program, paging them in would cost more than all the rest. */
static void mark_symbols(const struct binary *b, struct symbol_reader reader, mark_list *marks) {
    uint64_t thumb_bit = b->info.machine == EM_ARM;
    for (struct symbol s; symbol_reader_next(&reader, &s);) {
        if (!names_code(b, &s) || is_erratum_stub(b, &s))
            continue;
        if (is_veneer(b, &s)) {
            add_mark(marks, s.address, s.size, NULL, MARK_PLT);
            continue;
        }
        bool is_local = s.binding == STB_LOCAL;
        enum mark_kind label = is_local && s.type == STT_NOTYPE ? MARK_LOCAL_LABEL : MARK_LABEL;
        add_mark(marks, s.address & ~thumb_bit, s.size, s.name, s.size ? MARK_SIZED : label);
        marks->items[marks->count - 1].is_cold = is_local && is_cold_name(s.name);
        marks->items[marks->count - 1].may_end_clone =
            is_local && strcmp(s.name, "thread_start") == 0;
        marks->items[marks->count - 1].is_weak = s.binding == STB_WEAK || s.type == STT_GNU_IFUNC;
    }
}

static bool is_profiling_twin(const char *name, const char *other) {
    return text_starts_with(name, "PMPI_") && strcmp(name + 1, other) == 0;
}

/* Callgrind's order: PMPI_X before MPI_X, then the shorter, the versioned, the alphabet. */
static bool is_better_name(const char *a, const char *b) {
    if (is_profiling_twin(a, b) || is_profiling_twin(b, a))
        return *a == 'P';
    size_t a_length = strcspn(a, "@"), b_length = strcspn(b, "@");
    if (a_length != b_length)
        return a_length < b_length;
    if (a[a_length] != b[b_length])
        return a[a_length];
    return strcmp(a, b) < 0;
}

static bool is_better_mark(const struct code_mark *a, const struct code_mark *b) {
    if (a->kind != b->kind)
        return a->kind > b->kind;
    if (a->size != b->size)
        return a->size < b->size;
    return a->name && is_better_name(a->name, b->name);
}

/* Remembers the function symbols among the marks of one address, if there are several. */
static void note_shared(struct binary *b, const struct code_mark *marks, size_t count) {
    size_t before = b->shared_symbols.count;
    for (size_t i = 0; i < count; i++)
        if (marks[i].kind == MARK_SIZED)
            VEC_PUSH(&b->shared_symbols, (struct shared_symbol){marks[i].address, marks[i].name,
                                                                .is_weak = marks[i].is_weak});
    if (b->shared_symbols.count == before + 1)
        b->shared_symbols.count = before;
}

/* On some CPUs, glibc gives the part of clone() that the new thread runs a name of its own.
 * Programs use that name too, so later nothing could tell that this one is the thread library's. */
static bool goes_on_from_clone(const struct code_mark *mark, const struct code_mark *before) {
    const char *name =
        mark->may_end_clone && before->name ? before->name + strspn(before->name, "_") : "";
    return strcmp(name, "clone") == 0 || strcmp(name, "clone3") == 0;
}

/* Leaves one mark an address: the best, with the greatest size that any of them had. */
static void join_marks(struct binary *b, mark_list *marks) {
    size_t kept = 0;
    for (size_t i = 0; i < marks->count;) {
        struct code_mark best = marks->items[i];
        uint32_t size = best.size;
        size_t first = i;
        for (i++; i < marks->count && marks->items[i].address == best.address; i++) {
            size = MAX(size, marks->items[i].size);
            if (is_better_mark(&marks->items[i], &best))
                best = marks->items[i];
        }
        note_shared(b, &marks->items[first], i - first);
        best.size = size;
        struct code_mark *before = kept ? &marks->items[kept - 1] : NULL;
        if (before && goes_on_from_clone(&best, before))
            before->size = (uint32_t)(best.address + size - before->address);
        else
            marks->items[kept++] = best;
    }
    marks->count = kept;
}

static enum range_kind range_kind_of(const struct code_mark *mark) {
    return mark->kind == MARK_PLT       ? RANGE_PLT
           : mark->kind == MARK_SECTION ? RANGE_UNKNOWN
           : mark->is_cold              ? RANGE_COLD
                                        : RANGE_FUNCTION;
}

/* Whether `inner`, which lies within the known size of `outer`, starts something of its own. */
static bool splits(const struct code_mark *inner, const struct code_mark *outer) {
    if (outer->kind == MARK_PLT)
        return false;
    if (inner->kind >= MARK_SIZED)
        return true;
    /* One frame entry may span several assembly functions. */
    return outer->kind != MARK_SIZED && inner->kind == MARK_LABEL;
}

static void add_range(struct binary *b, uint64_t start, uint64_t end, const char *symbol,
                      enum range_kind kind) {
    if (start < end)
        VEC_PUSH(&b->ranges, (struct code_range){start, end, symbol, kind});
}

static void divide(struct binary *b, const mark_list *marks, uint64_t start, uint64_t end) {
    struct code_mark open = {.address = start, .kind = MARK_SECTION};
    uint64_t known_end = 0; /* of `open`, if it has a size */
    for (size_t i = start ? VEC_COUNT_UP_TO(marks, start - 1) : 0;; i++) {
        bool is_last = i == marks->count || marks->items[i].address >= end;
        struct code_mark next = is_last ? (struct code_mark){.address = end} : marks->items[i];
        bool is_inside = next.address < known_end;
        if (is_inside && !is_last && !splits(&next, &open))
            continue;
        uint64_t stop = known_end && !is_inside ? known_end : next.address;
        add_range(b, open.address, stop, open.name, range_kind_of(&open));
        add_range(b, stop, next.address, NULL, RANGE_UNKNOWN);
        if (is_last)
            return;
        known_end = MAX(is_inside ? known_end : 0, next.size ? next.address + next.size : 0);
        open = next;
    }
}

static void build_ranges(struct binary *b) {
    struct symbol_reader all = binary_symbol_reader(b, SHT_SYMTAB);
    struct symbol_reader exported = binary_symbol_reader(b, SHT_DYNSYM);
    if (!all.count && binary_debug_file(b))
        all = binary_symbol_reader(b->debug, SHT_SYMTAB);
    const struct section *frames = binary_section(b, ".eh_frame");
    mark_list marks = {0};
    VEC_RESERVE(&marks, all.count + exported.count +
                            (frames && frames->bytes ? frames->size / SMALLEST_FRAME_ENTRY : 0));
    mark_sections(b, &marks);
    if (b->info.entry)
        add_mark(&marks, b->info.entry, 0, NULL, MARK_ENTRY);
    mark_symbols(b, all, &marks);
    if (exported.count > all.count || b->debug_is_mini) /* else they are among the others */
        mark_symbols(b, exported, &marks);
    if (!all.count)
        go_functions_walk(b, mark_go_function, &marks);
    eh_frame_walk(b, mark_frame, &marks);
    VEC_SORT_BY_ADDRESS(&marks);
    join_marks(b, &marks);

    VEC_RESERVE(&b->ranges, 2 * marks.count);
    uint64_t covered = 0;
    for (size_t i = 0; i < b->info.segment_count; i++) {
        const struct segment *s = &b->info.segments[i];
        uint64_t end = s->address + s->memory_size;
        if (s->is_executable && end > covered) {
            divide(b, &marks, MAX(s->address, covered), end);
            covered = end;
        }
    }
    VEC_FREE(&marks);
    b->has_ranges = true;
}

const struct code_range *binary_ranges(struct binary *b, size_t *count) {
    if (!b->has_ranges)
        build_ranges(b);
    *count = b->ranges.count;
    return b->ranges.items;
}

const struct code_range *binary_range_at(struct binary *b, uint64_t address) {
    size_t count;
    const struct code_range *ranges = binary_ranges(b, &count);
    size_t before = count_up_to(ranges, count, sizeof *ranges, address);
    return before && address < ranges[before - 1].end ? &ranges[before - 1] : NULL;
}
