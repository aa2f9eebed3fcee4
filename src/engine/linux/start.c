/* From exec to the program's first instruction. The kernel has built the stack for the program's
 * own arguments and environment; only the auxiliary vector describes the engine, and is rewritten.
 */
#include "engine/runtime/engine.h"

#include "engine/linux/loader.h"
#include "engine/linux/placement.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/base/limits.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/warm_start.h"
#include "engine/translate/translate.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { RANDOM_BYTES = 16, HEAP_SPREAD = 32 * MIB };
#define LARGEST_STACK ((uint64_t)16 << 30) /* that is taken for granted when there is no limit */

struct engine engine;
struct carried carried;

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
extern const Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));

struct initial_stack {
    uint64_t *sp;
    char **argv, **envp;
    Elf64_auxv_t *auxv;
};

static void relocate_self(void) {
    uint64_t base = (uint64_t)&__ehdr_start, first = 0, size = 0;
    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        first = entry->d_tag == DT_RELA ? base + entry->d_un.d_ptr : first;
        size = entry->d_tag == DT_RELASZ ? entry->d_un.d_val : size;
    }
    for (const Elf64_Rela *r = (const Elf64_Rela *)first; (uint64_t)r < first + size; r++)
        *(uint64_t *)(base + r->r_offset) = base + (uint64_t)r->r_addend;
}

static struct initial_stack read_stack(uint64_t *sp) {
    struct initial_stack stack = {sp, (char **)(sp + 1), (char **)(sp + sp[0] + 2), NULL};
    char **end = stack.envp;
    while (*end)
        end++;
    stack.auxv = (Elf64_auxv_t *)(end + 1);
    return stack;
}

static uint64_t read_handover(const char *path) {
    const char *text = path_base_name(path) - HANDOVER_LENGTH;
    uint64_t number = 0;
    for (int bit = 0; text >= path && bit < HANDOVER_BITS; bit++) {
        if (text[2 * bit + 1] != '/')
            return 0;
        number |= (uint64_t)(text[2 * bit] == '.') << bit;
    }
    return number;
}

/* qemu-user tidies the path. But the kernel has passed it on as it was, in the emulator's own first
 * argument. */
static uint64_t read_emulated_handover(void) {
    char words[2 * PROTOCOL_PATH_MAX];
    size_t size = file_read_start("/proc/thread-self/cmdline", words, sizeof words);
    return strlen(words) < size ? read_handover(words + strlen(words) + 1) : 0;
}

static uint64_t soft_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(getrlimit, resource, &limit);
    return limit.rlim_cur;
}

static bool is_randomised(void) {
    return !engine.config.repeatable && !(SYS(personality, UINT32_MAX) & ADDR_NO_RANDOMIZE);
}

static void configure(const struct initial_stack *stack) {
    engine.config = session->config;
    engine.settings = process->settings;
    engine.event_count = events_count(engine.config.events);
    engine.clocked_count = events_count(engine.config.events & EVENTS_CLOCKED);
    engine.path_width =
        events_count(engine.config.events & EVENTS_STATIC) + (engine.config.dump_every_blocks != 0);
    engine.frame_size = frame_size(&engine.config);
    engine.is_instrumenting = channel_wants_instrumenting();
    engine.address_limit = limits_on_addresses();
    engine.stack_limit = align_up(MIN(soft_limit(RLIMIT_STACK), LARGEST_STACK), page_size);
    engine.pid = (uint32_t)SYS(getpid);
    if (engine.address_limit == UINT64_MAX && is_randomised())
        heap_reserve(); /* otherwise there are no warm starts */
    threads_plan_room();
    arch_start(stack->auxv);
}

static void announce(const struct initial_stack *stack, bool is_warm) {
    size_t size = 0;
    for (char **argument = stack->argv; *argument; argument++)
        size += strlen(*argument) + 1;
    size = MIN(size, MAX_ARGUMENTS_SIZE);
    struct record_start *record = channel_begin(RECORD_START, sizeof *record + size);
    record->pid = engine.pid;
    record->parent_pid = (uint32_t)SYS(getppid);
    record->is_warm = is_warm;
    record->arguments_size = channel_pack_arguments(record->arguments, size, (uint64_t)stack->argv);
    channel_commit();
}

static void take_identity(const struct initial_stack *stack, int fd) {
    identity_start(fd);
    static char name[PROTOCOL_PATH_MAX];
    memcpy(name, process->exec_name[0] ? process->exec_name : process->program, sizeof name);
    SYS(prctl, PR_SET_NAME, path_base_name(name));
    uint64_t *exec_name = auxiliary_value(stack->auxv, AT_EXECFN);
    if (strlen(name) <= strlen((char *)*exec_name))
        memcpy((char *)*exec_name, name, strlen(name) + 1);
    else
        *exec_name = (uint64_t)name;
}

static uint64_t end_of_strings(char **list, uint64_t start) {
    for (; *list; list++)
        start = (uint64_t)*list + strlen(*list) + 1;
    return start;
}

/* Where the kernel allows it, /proc shows the program's auxiliary vector, and a program at a fixed
 * address has its heap in the low 2 GiB. */
static void describe_to_kernel(const struct initial_stack *stack, const struct image *program,
                               uint64_t random) {
    uint64_t heap = program->is_fixed ? placement_first_break(program->end) +
                                            align_down(random % HEAP_SPREAD, page_size)
                                      : (uint64_t)SYS(brk, 0);
    uint64_t arguments = (uint64_t)stack->argv[0], environment = end_of_strings(stack->argv, 0);
    struct prctl_mm_map map = {
        .start_code = program->start,
        .end_code = program->end,
        .start_data = program->end,
        .end_data = program->end,
        .start_brk = heap,
        .brk = heap,
        .start_stack = (uint64_t)stack->sp,
        .arg_start = arguments,
        .arg_end = environment,
        .env_start = environment,
        .env_end = end_of_strings(stack->envp, environment),
        .auxv = (__u64 *)stack->auxv,
        .auxv_size =
            (uint32_t)((char *)(auxiliary_value(stack->auxv, AT_NULL) + 1) - (char *)stack->auxv),
        .exe_fd = UINT32_MAX,
    };
    SYS(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

static struct loaded load(const struct initial_stack *stack, int fd) {
    uint64_t random = is_randomised() ? (uint64_t)stack->sp / 16 * 0x9e3779b97f4a7c15U >> 32 : 0;
    placement_start(random);
    struct loaded loaded = loader_load(fd);
    *auxiliary_value(stack->auxv, AT_PHDR) = loaded.program.headers;
    *auxiliary_value(stack->auxv, AT_PHNUM) = loaded.program.header_count;
    *auxiliary_value(stack->auxv, AT_ENTRY) = loaded.program.entry;
    *auxiliary_value(stack->auxv, AT_BASE) = loaded.interpreter.bias;
    /* The vdso's clocks start again whenever the kernel ticks, so their cost varies. */
    for (Elf64_auxv_t *entry = stack->auxv; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_SYSINFO_EHDR && engine.config.repeatable)
            *entry = (Elf64_auxv_t){AT_IGNORE, {0}};
    if (*auxiliary_value(stack->auxv, AT_SYSINFO_EHDR))
        loader_add_vdso(*auxiliary_value(stack->auxv, AT_SYSINFO_EHDR));
    code_cache_create();
    describe_to_kernel(stack, &loaded.program, random);
    return loaded;
}

static struct thread *create_first_thread(const struct initial_stack *stack,
                                          const struct loaded *loaded, uint64_t stack_high) {
    struct thread *t = thread_create();
    thread_announce(t, false);
    t->pc = loaded->interpreter.entry ? loaded->interpreter.entry : loaded->program.entry;
    arch_first_registers(&t->registers, (uint64_t)stack->sp);
    t->is_toggled_on = engine.config.collect_at_start;
    t->stack_high = stack_high;
    t->stack_low = engine.main_stack_low = stack_high - engine.stack_limit;
    if (loaded->program.wants_executable_stack) {
        int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
        SYS(mprotect, stack_high - page_size, page_size, protection | PROT_GROWSDOWN);
        code_map_protect(t->stack_low, stack_high, protection);
    }
    if (engine.config.repeatable)
        repeatable_fill(t, *auxiliary_value(stack->auxv, AT_RANDOM), RANDOM_BYTES);
    return t;
}

void engine_start(uint64_t *sp) {
    relocate_self();
    struct initial_stack stack = read_stack(sp);
    page_size = *auxiliary_value(stack.auxv, AT_PAGESZ);
    const char *own_path = (const char *)*auxiliary_value(stack.auxv, AT_EXECFN);
    uint64_t stack_high = align_up((uint64_t)own_path + strlen(own_path), page_size);
    uint64_t handover = read_handover(own_path);
    handover = handover ? handover : read_emulated_handover();
    uint64_t block = handover >> HANDOVER_FD_BITS;
    int session_fd = (int)(handover & ((1U << HANDOVER_FD_BITS) - 1));
    if (!block || !channel_open(session_fd, block))
        engine_fail("This is the engine of 'arcprof run', which starts it; run that instead.");

    int fd = process->program_fd_plus_one ? process->program_fd_plus_one - 1
                                          : file_open(process->program, O_RDONLY | O_CLOEXEC);
    exec_interpreter_if_script(fd, session_fd, block, (uint64_t)stack.argv, (uint64_t)stack.envp);
    configure(&stack);
    data_start();
    bool is_warm = warm_start_take(session_fd);
    SYS(close, session_fd);
    announce(&stack, is_warm);
    take_identity(&stack, fd);
    struct loaded loaded = load(&stack, fd);
    SYS(close, fd);

    if (!is_warm)
        translate_forget();
    struct thread *t = create_first_thread(&stack, &loaded, stack_high);
    signals_start(t);
    switch_run(t, dispatch_first);
}
