/* The checks and tables of indirect branches; see translate/indirect.c. From a site's head to the
 * end of a check, the target is in rcx and the program's rcx is spilled. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/simulate/probes.h"

/* Should the stub come to lead elsewhere, it has lost the flags, as it would on its way through the
 * resolver. */
bool arch_emit_bound_stub(struct writer *w, const struct instruction *in, uint64_t target) {
    uint64_t address = arch_target_slot(in);
    if (in->kind != KIND_JUMP_INDIRECT || simulates(EVENTS_BRANCHES) || !address ||
        MAX(target, address) > INT32_MAX || dead_flags_at(&w->span, target) != FLAGS_DEAD)
        return false;
    struct indirect_site *site = indirect_create_site(w);
    struct x64_mem slot = x64_at(NO_GPR, (int32_t)address);
    x64_compare64_immediate(w->e, slot, (int32_t)target);
    x64_jump_if(w->e, IF_NOT_EQUAL, stub_code.at);
    x64_store(&stub_code, CPU(arch.spill), RCX);
    x64_load(&stub_code, RCX, slot);
    x64_keep_in_line(&stub_code, 0, 8);
    site->head = x64_jump(&stub_code, site->stub) - 1;
    x64_nop(&stub_code, 3); /* overwriting the head takes 8 bytes */
    site->arch.holder = NO_GPR;
    return true;
}

/* Without rorx, the lookup would start with an instruction that is too short to overwrite. */
static enum gpr holder_of(const struct writer *w, const struct instruction *in) {
    unsigned taken = 1 << RSP | 1 << FRAME_GPR | 1 << CLOCK_GPR | borrowed_in(w->mode);
    return in->has_memory || (taken >> in->rm & 1) || !cpu_features.has_rorx ? NO_GPR : in->rm;
}

struct indirect_site *arch_emit_indirect(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    w->mark->spilled = RCX;
    x64_store(e, CPU(arch.spill), RCX);
    emit_load_target(e, in);
    if (in->kind == KIND_CALL_INDIRECT) {
        if (w->mode) {
            arch_emit_mode(w, 0);
            emit_mark(w, w->executed - 1, MARK_UNSAFE);
            w->mark->spilled = RCX;
        }
        emit_push_return(w, instruction_end(in));
    }
    emit_indirect_probe(w, in); /* after all that can fault */
    struct indirect_site *site = indirect_create_site(w);
    site->arch.holder = holder_of(w, in);
    x64_keep_in_line(e, 0, 8);
    site->head = e->at;
    return site;
}

uint64_t arch_plain_target(uint64_t target) {
    return target;
}

uint64_t arch_indirect_target(const struct thread *t) {
    return t->registers.gpr[RCX];
}

/* A small displacement would make the head too short to overwrite. */
bool arch_can_check_in_line(uint64_t target) {
    return (uint32_t)target + 256 >= 512;
}

void arch_emit_target_check(struct emitter *e, struct indirect_site *site, uint64_t target) {
    emit_rcx_less(e, target);
    emit_jump_unless_match(e, stub_code.at);
    emit_rcx_plus(&stub_code, target);
    x64_jump(&stub_code, site->stub);
}

void arch_emit_target_found(struct emitter *e) {
    x64_load(e, RCX, CPU(arch.spill));
}

/* Functions mostly start at multiples of 16, and the cases of a switch at least 8 bytes apart. */
static unsigned bits_ignored(const struct indirect_site *site) {
    return exit_fragment(&site->exit)->ends_in_call ? 4 : 3;
}

static uint32_t bucket_of(const struct indirect_site *site, uint64_t target) {
    if (site->table_size == LARGE_TABLE)
        return (uint32_t)target % LARGE_TABLE;
    return (uint32_t)(cpu_features.has_rorx ? target >> bits_ignored(site) : target * 81 >> 8) %
           SMALL_TABLE;
}

static void emit_hash(struct emitter *e, const struct indirect_site *site) {
    if (site->table_size == LARGE_TABLE) {
        x64_widen_cx(e);
    } else if (cpu_features.has_rorx) {
        x64_rotate_right32(e, RCX, RCX, bits_ignored(site));
        x64_widen_cl(e);
    } else {
        x64_lea32(e, RCX, (struct x64_mem){0, RCX, RCX, 3, 0});
        x64_lea32(e, RCX, (struct x64_mem){0, RCX, RCX, 3, 0});
        x64_widen_ch(e);
    }
}

/* After the hash has taken its place in rcx. */
static void emit_target_again(struct emitter *e, const struct indirect_site *site) {
    if (site->arch.holder == NO_GPR)
        x64_load(e, RCX, CPU(arch.target));
    else if (site->arch.holder == RCX)
        x64_load(e, RCX, CPU(arch.spill));
    else
        x64_move(e, RCX, site->arch.holder);
}

void arch_emit_table_lookup(struct emitter *e, struct indirect_site *site) {
    site->arch.miss = stub_code.at;
    emit_target_again(&stub_code, site);
    x64_jump(&stub_code, site->stub);
    for (uint32_t *bucket = site->table; bucket < site->table + site->table_size; bucket++)
        *bucket = (uint32_t)low_address(site->arch.miss);

    if (site->arch.holder == NO_GPR)
        x64_store(e, CPU(arch.target), RCX);
    emit_hash(e, site);
    x64_load32(e, RCX, (struct x64_mem){low_address(site->table), NO_GPR, RCX, 2, 0});
    x64_jump_to_register(e, RCX);
}

/* Just before such an edge stands its jump to the next in the chain. */
void arch_emit_table_edge(struct emitter *e, struct indirect_site *site, uint64_t target,
                          struct indirect_link *link) {
    const uint8_t *mismatch = arch_emit_patchable_jump(e, site->arch.miss);
    link->entry = e->at;
    bool is_at_hand = site->arch.holder != NO_GPR && site->arch.holder != RCX;
    if (!is_at_hand)
        emit_target_again(e, site);
    emit_rcx_less_from(e, is_at_hand ? site->arch.holder : RCX, target);
    emit_short_unless_match(e, mismatch);

    uint32_t *bucket = &site->table[bucket_of(site, target)];
    const uint8_t *edge = (const uint8_t *)(uintptr_t)*bucket;
    if (edge == site->arch.miss) {
        link->bucket = bucket;
        link->bucket_value = (uint32_t)low_address(link->entry);
        return;
    }
    while (x64_target_of(edge - 4) != site->arch.miss)
        edge = x64_target_of(edge - 4);
    link->chain = (uint8_t *)edge - 5;
}
