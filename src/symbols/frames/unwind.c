#include "symbols/frames/unwind.h"

#include "base/hash.h"
#include "base/text.h"
#include "symbols/dwarf/debug_sections.h"
#include "symbols/sort.h"

#include <dwarf.h>

/* A rule is a short program for a stack machine. It is libdw's expressions for the frame address
 * (CFA) and the saved registers, run together, with operations of our own to end each. */
enum {
    OP_SET_CFA = DW_OP_lo_user,
    OP_SET,     /* a register to the value on top */
    OP_RESTORE, /* a register from the address on top */
    OP_END,
    OP_END_SIGNAL, /* the caller was interrupted, and made no call */
    OP_ROOT,
    OP_NO_RULE,
};
enum { MAX_DEPTH = 8 };

struct rule_step {
    uint8_t op, reg;
    int32_t number;
};

struct frame_rules {
    Dwarf_CFI *eh_frame;
    struct debug_sections *debug; /* for .debug_frame */
    bool debug_was_opened;
    VEC(struct rule_step) steps; /* each rule follows a step's room that holds its address */
    struct hash_index starts;    /* by address: where that room is */
};

void frame_rules_free(struct frame_rules *rules) {
    if (!rules)
        return;
    dwarf_cfi_end(rules->eh_frame);
    debug_sections_close(rules->debug);
    hash_free(&rules->starts);
    VEC_FREE(&rules->steps);
    free(rules);
}

static struct rule_step step_of(const Dwarf_Op *op) {
    uint8_t atom = op->atom;
    int32_t number = (int32_t)op->number;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return (struct rule_step){DW_OP_consts, .number = atom - DW_OP_lit0};
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return (struct rule_step){DW_OP_consts, .number = number};
    if (atom >= DW_OP_breg0 && atom < DW_OP_breg0 + host_cpu.register_count)
        return (struct rule_step){DW_OP_bregx, atom - DW_OP_breg0, number};
    if (atom == DW_OP_bregx && op->number && op->number == host_cpu.vector_granules)
        return (struct rule_step){
            DW_OP_consts, .number = (int32_t)(cpu_scalable_vector_bytes() / 8 + op->number2)};
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return op->number < host_cpu.register_count
                   ? (struct rule_step){DW_OP_bregx, (uint8_t)number,
                                        atom == DW_OP_bregx ? (int32_t)op->number2 : 0}
                   : (struct rule_step){.op = OP_NO_RULE};
    return (struct rule_step){atom < DW_OP_lo_user ? atom : OP_NO_RULE, .number = number};
}

static void add_expression(struct frame_rules *rules, const Dwarf_Op *ops, size_t count,
                           struct rule_step last) {
    for (size_t i = 0; i < count; i++)
        if (ops[i].atom != DW_OP_stack_value)
            VEC_PUSH(&rules->steps, step_of(&ops[i]));
    VEC_PUSH(&rules->steps, last);
}

/* Returns the operation that ends the rule. */
static uint8_t add_frame(struct frame_rules *rules, Dwarf_Frame *frame) {
    Dwarf_Op room[3], *ops;
    size_t count;
    bool is_signal;
    if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != host_cpu.link ||
        dwarf_frame_register(frame, host_cpu.link, room, &ops, &count) != 0)
        return OP_NO_RULE;
    /* With no `ops` the value is unchanged, as a link register is in a function that calls none. */
    if (count == 0 && (ops || host_cpu.link == host_cpu.pc))
        return OP_ROOT;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0)
        return OP_NO_RULE;
    add_expression(rules, ops, count, (struct rule_step){.op = OP_SET_CFA});
    for (int reg = 0; reg < host_cpu.register_count; reg++) {
        if (dwarf_frame_register(frame, reg, room, &ops, &count) != 0 || count == 0)
            continue;
        uint8_t last = ops[count - 1].atom;
        bool is_value = last == DW_OP_stack_value || last == DW_OP_regx;
        add_expression(rules, ops, count,
                       (struct rule_step){is_value ? OP_SET : OP_RESTORE, reg, 0});
    }
    return is_signal ? OP_END_SIGNAL : OP_END;
}

/* `address` is the byte before such code, as for any return address, or in either of its two
 * instructions. */
static bool returns_from_signal(const struct binary *b, uint64_t address) {
    uint64_t start = address + 1 - (address + 1) % host_cpu.call_length;
    for (unsigned back = 0; host_cpu.signal_registers && back < 2; back++) {
        size_t size;
        const uint8_t *code = binary_bytes(b, start - (uint64_t)back * host_cpu.call_length, &size);
        if (code && cpu_returns_from_signal(code, size))
            return true;
    }
    return false;
}

static uint8_t add_signal_frame(struct frame_rules *rules) {
    for (int reg = 0; reg < host_cpu.register_count; reg++) {
        VEC_PUSH(&rules->steps,
                 (struct rule_step){DW_OP_bregx, host_cpu.sp, host_cpu.signal_registers + 8 * reg});
        VEC_PUSH(&rules->steps, (struct rule_step){OP_RESTORE, reg, 0});
    }
    return OP_END_SIGNAL;
}

static Dwarf_Frame *find_frame(struct binary *b, uint64_t address) {
    struct frame_rules *rules = b->rules;
    Dwarf_Frame *frame;
    if (rules->eh_frame && dwarf_cfi_addrframe(rules->eh_frame, address, &frame) == 0)
        return frame;
    if (!rules->debug_was_opened) {
        struct binary *file = binary_dwarf_file(b);
        if (file && (binary_section(file, ".debug_frame") || binary_section(file, ".zdebug_frame")))
            rules->debug = debug_sections_open(file);
        rules->debug_was_opened = true;
    }
    Dwarf_CFI *table = rules->debug ? dwarf_getcfi(rules->debug->dwarf) : NULL;
    return table && dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

/* Threads, and Go's system stacks, start in these, though their rules do not say so. */
static bool starts_threads(struct binary *b, uint64_t address, bool has_rule) {
    static const char *const names[] = {"_dl_start_user",   "runtime.goexit", "runtime.mstart",
                                        "runtime.rt0_go",   "runtime.mcall",  "runtime.systemstack",
                                        "runtime.morestack"};
    if (has_rule && !b->rules->debug) /* saves dividing a C library into functions just yet */
        return false;
    const struct code_range *range = binary_range_at(b, address);
    for (size_t i = 0; range && range->symbol && i < COUNT_OF(names); i++) {
        const char *rest =
            text_starts_with(range->symbol, names[i]) ? range->symbol + strlen(names[i]) : NULL;
        if (rest && (!*rest || strcmp(rest, ".abi0") == 0))
            return true;
    }
    return range && range->start == b->info.entry;
}

static uint32_t add_rule(struct binary *b, uint64_t address) {
    struct frame_rules *rules = b->rules;
    uint32_t start = (uint32_t)rules->steps.count;
    _Static_assert(sizeof(struct rule_step) == sizeof address,
                   "an address takes the room of one step");
    VEC_RESERVE(&rules->steps, start + 1);
    memcpy(&rules->steps.items[rules->steps.count++], &address, sizeof address);
    Dwarf_Frame *frame = find_frame(b, address);
    uint8_t last = returns_from_signal(b, address)     ? add_signal_frame(rules)
                   : starts_threads(b, address, frame) ? OP_ROOT
                   : frame                             ? add_frame(rules, frame)
                                                       : OP_NO_RULE;
    VEC_PUSH(&rules->steps, (struct rule_step){.op = last});
    free(frame);
    return start;
}

/* The sampler's hottest path, so a look-up touches only a slot and the rule itself. */
static const struct rule_step *rule_at(struct binary *b, uint64_t address) {
    if (!b->rules) {
        b->rules = xcalloc(1, sizeof *b->rules);
        b->rules->eh_frame = dwarf_getcfi_elf(b->elf);
    }
    struct frame_rules *rules = b->rules;
    uint64_t hash = hash_mix(0, address);
    uint32_t start;
    for (struct hash_probe probe = hash_probe(&rules->starts, hash);
         hash_next(&rules->starts, &probe, &start);)
        if (address_of_item(rules->steps.items, start, sizeof(struct rule_step)) == address)
            return &rules->steps.items[start + 1];
    start = add_rule(b, address);
    hash_insert(&rules->starts, hash, start);
    return &rules->steps.items[start + 1];
}

static bool view_holds(const struct stack_view *view, uint64_t address) {
    return view->size >= 8 && address - view->address <= view->size - 8;
}

static bool read_word(struct stack_view *view, uint64_t address, uint64_t *word) {
    if (!view_holds(view, address) && view->move)
        view->move(view, address);
    if (!view_holds(view, address))
        return false;
    memcpy(word, view->bytes + (address - view->address), sizeof *word);
    return true;
}

struct expression_machine {
    struct unwinder *frame;
    uint64_t caller[CPU_MAX_REGISTERS], cfa, values[MAX_DEPTH];
    size_t depth;
    uint64_t fp_slot;   /* where the caller's frame pointer was saved, if it was */
    uint64_t link_slot; /* likewise the return address */
    bool has_link;      /* the rule has told where the return address is */
};

static bool push(struct expression_machine *m, uint64_t value) {
    if (m->depth == MAX_DEPTH)
        return false;
    m->values[m->depth++] = value;
    return true;
}

static bool run_arithmetic(struct expression_machine *m, uint8_t op, uint64_t right) {
    if (!m->depth)
        return false;
    uint64_t left = m->values[--m->depth];
    switch (op) {
    case DW_OP_plus:
        return push(m, left + right);
    case DW_OP_minus:
        return push(m, left - right);
    case DW_OP_mul:
        return push(m, left * right);
    case DW_OP_and:
        return push(m, left & right);
    case DW_OP_shl:
        return push(m, left << right % 64);
    case DW_OP_ge:
        return push(m, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool restore(struct expression_machine *m, uint8_t reg, uint64_t address) {
    /* In an epilogue the rule still names the slot of a register that was already popped. */
    bool was_popped =
        m->frame->registers[host_cpu.sp] - 1 - address < host_cpu.red_zone && reg != host_cpu.link;
    m->fp_slot = reg == host_cpu.fp ? address : m->fp_slot;
    m->link_slot = reg == host_cpu.link ? address : m->link_slot;
    return was_popped || read_word(&m->frame->stack, address, &m->caller[reg]);
}

static bool run_step(struct expression_machine *m, struct rule_step step) {
    uint64_t number = (uint64_t)(int64_t)step.number;
    if (step.op == DW_OP_call_frame_cfa)
        return push(m, m->cfa);
    if (step.op == DW_OP_bregx)
        return push(m, m->frame->registers[step.reg] + number);
    if (step.op == DW_OP_consts)
        return push(m, number);
    if (!m->depth)
        return false;
    uint64_t top = m->values[--m->depth];
    switch (step.op) {
    case DW_OP_plus_uconst:
        return push(m, top + number);
    case DW_OP_deref:
        return read_word(&m->frame->stack, top, &top) && push(m, top);
    case DW_OP_drop:
        return true;
    case OP_SET_CFA:
        m->cfa = m->caller[host_cpu.sp] = top;
        return true;
    case OP_SET:
        m->depth = 0;
        m->has_link |= step.reg == host_cpu.link;
        m->caller[step.reg] = top;
        return true;
    case OP_RESTORE:
        m->depth = 0;
        m->has_link |= step.reg == host_cpu.link;
        return restore(m, step.reg, top);
    default:
        return run_arithmetic(m, step.op, top);
    }
}

static enum unwind_result run_rule(struct unwinder *u, const struct rule_step *step) {
    size_t size = host_cpu.register_count * sizeof *u->registers;
    struct expression_machine m = {.frame = u};
    memcpy(m.caller, u->registers, size);
    m.caller[host_cpu.pc] = 0;
    for (; step->op < OP_END; step++)
        if (!run_step(&m, *step))
            return UNWIND_CUT;
    if (step->op == OP_NO_RULE)
        return UNWIND_NO_RULE;
    if (step->op == OP_END && u->is_after_call && !m.has_link) /* the call has overwritten it */
        return UNWIND_NO_RULE;
    /* The rules of glibc's lazy binding on AArch64 leave out what its stub has pushed. */
    if (step->op == OP_END && m.link_slot == m.cfa + 8)
        m.caller[host_cpu.sp] = m.link_slot + 8;
    if (!m.caller[host_cpu.pc])
        m.caller[host_cpu.pc] = cpu_plain_address(m.caller[host_cpu.link]);
    if (step->op == OP_ROOT || !m.caller[host_cpu.pc])
        return UNWIND_ROOT;
    if (m.caller[host_cpu.sp] == u->registers[host_cpu.sp] &&
        m.caller[host_cpu.pc] == u->registers[host_cpu.pc])
        return UNWIND_CUT;
    memcpy(u->registers, m.caller, size);
    u->is_after_call = step->op == OP_END;
    u->is_sp_guessed = false;
    return UNWIND_MOVED;
}

/* A frame pointer points to where its predecessor is saved, and the rule tells how far that is
 * from the stack pointer. */
static void find_sp(struct unwinder *u, const struct rule_step *step) {
    enum { LARGEST_FRAME = 1 << 20 };
    struct expression_machine m = {.frame = u};
    while (step->op < OP_END && !m.fp_slot && run_step(&m, *step))
        step++;
    uint64_t error = u->registers[host_cpu.fp] - m.fp_slot;
    if (m.fp_slot && error < LARGEST_FRAME)
        u->registers[host_cpu.sp] += error;
}

enum unwind_result unwind_step(struct unwinder *u, struct binary *b, uint64_t address) {
    const struct rule_step *rule = rule_at(b, address);
    if (u->is_sp_guessed)
        find_sp(u, rule);
    return run_rule(u, rule);
}

/* Returns to the address that is stored at `slot`. */
static enum unwind_result return_through(struct unwinder *u, uint64_t slot) {
    if (!read_word(&u->stack, slot, &u->registers[host_cpu.pc]))
        return UNWIND_CUT;
    u->registers[host_cpu.pc] = cpu_plain_address(u->registers[host_cpu.pc]);
    u->registers[host_cpu.sp] = slot + 8;
    u->is_after_call = true;
    return UNWIND_MOVED;
}

enum unwind_result unwind_frameless(struct unwinder *u) {
    if (host_cpu.link == host_cpu.pc)
        return return_through(u, u->registers[host_cpu.sp]);
    u->registers[host_cpu.pc] = cpu_plain_address(u->registers[host_cpu.link]);
    u->is_after_call = true;
    return UNWIND_MOVED;
}

enum unwind_result unwind_by_frame_pointer(struct unwinder *u) {
    uint64_t base = u->registers[host_cpu.fp];
    if (base < u->registers[host_cpu.sp] || base % 8 ||
        !read_word(&u->stack, base, &u->registers[host_cpu.fp]))
        return UNWIND_CUT;
    /* Only where a call pushes the return address must the record be at the top of its frame. */
    u->is_sp_guessed = host_cpu.link != host_cpu.pc;
    return return_through(u, base + 8);
}

enum unwind_result unwind_least_frame(struct unwinder *u) {
    uint64_t sp = u->registers[host_cpu.sp];
    return u->registers[host_cpu.fp] == sp ? unwind_by_frame_pointer(u) : return_through(u, sp + 8);
}
