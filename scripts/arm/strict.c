/* A plugin for qemu-system-aarch64 that notices two things which QEMU forgives and hardware does
 * not:
 *
 * - code that runs after it was written, with no `dc cvau` and then `ic ivau` in between;
 * - a store-exclusive that has another access between it and its load, time after time.
 *
 * It watches user mode on one core, and appends a line for each to the file that `log=` names. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 4 of QEMU's interface, for which Debian has no header. */
int qemu_plugin_version = 4;
struct array { /* GLib's */
    void *data;
    unsigned length;
};
struct register_name {
    void *handle;
    const char *name, *feature;
};
enum { NO_REGISTERS, READS_REGISTERS };
enum { READS = 1, WRITES = 2 };
typedef void instruction_hook(unsigned cpu, void *data);
typedef void access_hook(unsigned cpu, uint32_t access, uint64_t address, void *data);
struct array *g_byte_array_new(void);
struct array *qemu_plugin_get_registers(void);
int qemu_plugin_read_register(void *handle, struct array *bytes);
void qemu_plugin_register_vcpu_init_cb(uint64_t id, void (*hook)(uint64_t id, unsigned cpu));
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*hook)(uint64_t id, void *block));
void qemu_plugin_register_vcpu_insn_exec_cb(void *in, instruction_hook *hook, int needs,
                                            void *data);
void qemu_plugin_register_vcpu_mem_cb(void *in, access_hook *hook, int needs, int kinds,
                                      void *data);
size_t qemu_plugin_tb_n_insns(void *block);
void *qemu_plugin_tb_get_insn(void *block, size_t index);
size_t qemu_plugin_insn_data(void *in, void *bytes, size_t size);
uint64_t qemu_plugin_insn_vaddr(void *in);
void *qemu_plugin_insn_haddr(void *in);
bool qemu_plugin_mem_is_store(uint32_t access);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
void *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
uint64_t qemu_plugin_hwaddr_phys_addr(void *place);

enum { LINE = 64, LINES = 1 << 20, PAIRS = 1 << 12, HOPELESS = 100 };

/* Both tables forget an entry when another needs its place. */
static struct line {
    uint64_t address, physical;
    uint32_t written, cleaned; /* a bit for each word that is stale, before and after `dc cvau` */
} lines[LINES];
static struct store { uint64_t pc, spoiled_in_a_row; } stores[PAIRS];

static enum { NO_PAIR, IN_PAIR, IN_SPOILED_PAIR } monitor;
static void *registers[31];
static uint64_t host_minus_physical;
static int log_file;

static struct line *line_of(uint64_t address) {
    return &lines[(address / LINE ^ address >> 26) % LINES];
}

static uint32_t word_bit(uint64_t address) {
    return 1U << address % LINE / 4;
}

static void on_access(unsigned cpu, uint32_t access, uint64_t address, void *unused) {
    if (monitor == IN_PAIR)
        monitor = IN_SPOILED_PAIR;
    if (!qemu_plugin_mem_is_store(access))
        return;
    uint64_t physical = qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(access, address));
    for (uint64_t at = 0; at < 1U << qemu_plugin_mem_size_shift(access); at += 4) {
        struct line *line = line_of(address + at);
        if (line->address != (address + at) / LINE || line->physical != (physical + at) / LINE)
            *line =
                (struct line){.address = (address + at) / LINE, .physical = (physical + at) / LINE};
        line->written |= word_bit(address + at);
    }
}

/* `instruction` is `dc cvau` or `ic ivau`. */
static void on_maintenance(unsigned cpu, void *instruction) {
    static struct array *value;
    uint32_t word = (uint32_t)(uintptr_t)instruction;
    value = value ? value : g_byte_array_new();
    value->length = 0;
    qemu_plugin_read_register(registers[word & 31], value);
    uint64_t address = *(const uint64_t *)value->data;
    struct line *line = line_of(address);
    if (line->address != address / LINE)
        return;
    bool is_data = (word >> 8 & 15) == 11;
    line->cleaned = is_data ? line->cleaned | line->written : 0;
    line->written = is_data ? 0 : line->written;
}

/* QEMU translates code anew whenever it has been written, so each change comes by here. */
static void check_fresh(uint64_t pc, uint64_t physical) {
    const struct line *line = line_of(pc);
    if (line->address == pc / LINE && line->physical == physical / LINE &&
        (line->written | line->cleaned) & word_bit(pc))
        dprintf(log_file, "stale code runs at %#lx\n", pc);
}

static void on_load_exclusive(unsigned cpu, void *unused) {
    monitor = IN_PAIR;
}

static void on_store_exclusive(unsigned cpu, void *pc) {
    struct store *store = &stores[(uintptr_t)pc / 4 % PAIRS];
    if (store->pc != (uintptr_t)pc || monitor == IN_PAIR)
        *store = (struct store){.pc = (uintptr_t)pc};
    if (monitor == IN_SPOILED_PAIR && ++store->spoiled_in_a_row == HOPELESS)
        dprintf(log_file, "an access spoils the exclusive pair that ends at %p\n", pc);
    monitor = NO_PAIR;
}

static void on_clear_exclusive(unsigned cpu, void *unused) {
    monitor = NO_PAIR;
}

static void watch_instruction(void *in) {
    uint32_t word = 0;
    uint64_t pc = qemu_plugin_insn_vaddr(in), host = (uintptr_t)qemu_plugin_insn_haddr(in);
    qemu_plugin_insn_data(in, &word, sizeof word);
    if (!host_minus_physical) /* the machine starts with no translation of addresses */
        host_minus_physical = host - pc;
    if (word == 0xd69f03e0 || (word & ~0xf00U) == 0xd503305f) /* eret, clrex */
        qemu_plugin_register_vcpu_insn_exec_cb(in, on_clear_exclusive, NO_REGISTERS, NULL);
    static bool has_kernel_started;
    has_kernel_started |= pc >> 63;
    if (pc >> 63 || !has_kernel_started)
        return;

    check_fresh(pc, host - host_minus_physical);
    bool is_exclusive = (word & 0x3f800000) == 0x08000000 && (word & 0x80200000) != 0x00200000;
    if (is_exclusive && word >> 22 & 1)
        qemu_plugin_register_vcpu_insn_exec_cb(in, on_load_exclusive, NO_REGISTERS, NULL);
    else if (is_exclusive)
        qemu_plugin_register_vcpu_insn_exec_cb(in, on_store_exclusive, NO_REGISTERS, (void *)pc);
    else if ((word & ~31U) == 0xd50b7b20 || (word & ~31U) == 0xd50b7520)
        qemu_plugin_register_vcpu_insn_exec_cb(in, on_maintenance, READS_REGISTERS,
                                               (void *)(uintptr_t)word);
    else
        qemu_plugin_register_vcpu_mem_cb(in, on_access, NO_REGISTERS, READS | WRITES, NULL);
}

static void watch_block(uint64_t id, void *block) {
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
        watch_instruction(qemu_plugin_tb_get_insn(block, i));
}

/* The general registers come first. */
static void find_registers(uint64_t id, unsigned cpu) {
    const struct register_name *names = qemu_plugin_get_registers()->data;
    for (size_t i = 0; i < 31; i++)
        registers[i] = names[i].handle;
}

int qemu_plugin_install(uint64_t id, const void *about, int argc, char **argv) {
    if (argc != 1 || strncmp(argv[0], "log=", 4) != 0)
        return 1;
    log_file = open(argv[0] + 4, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    qemu_plugin_register_vcpu_init_cb(id, find_registers);
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    return log_file < 0;
}
