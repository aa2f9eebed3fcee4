/* The checks and tables of indirect branches; see translate/indirect.c. From a site's head to the
 * end of a check, the target is in VALUE_GPR. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/arch/arm64/simulate/probes.h"

void emit_load_target(struct writer *w, const struct instruction *in, unsigned bits, enum gpr to) {
    bool is_signed_return = in->operation == OPERATION_SIGNED_RETURN;
    enum gpr from = is_signed_return ? X30 : field_rn(in->word);
    bool is_in_place = from == to && (w->mode & mode_of(to)); /* taking it leaves it there */
    emit_take_before(w, bits | MODE_EXCLUSIVE, w->executed - 1);
    if (!is_in_place && emit_read(w, from, to) != to)
        a64_or(w->e, to, XZR, from);
    if (in->operation == OPERATION_OTHER)
        return;
    bool is_key_b = in->word >> 10 & 1;
    a64_authenticate(w->e, to, is_key_b, emit_read(w, field_rd(in->word), ADDRESS_GPR),
                     in->operation == OPERATION_SIGNED_WITH_ZERO);
}

bool arch_emit_bound_stub(struct writer *w, const struct instruction *in, uint64_t target) {
    (void)w, (void)in, (void)target;
    return false;
}

struct indirect_site *arch_emit_indirect(struct writer *w, const struct instruction *in) {
    bool is_call = in->kind == KIND_CALL_INDIRECT;
    emit_load_target(w, in, is_call ? MODE_GUEST_ALL : MODES_TO_COUNT, VALUE_GPR);
    emit_indirect_probe(w, in);
    if (is_call)
        emit_link_register(w, instruction_end(in));
    struct indirect_site *site = indirect_create_site(w);
    site->head = w->e->at;
    return site;
}

/* The top byte is a tag. */
uint64_t arch_plain_target(uint64_t target) {
    return (uint64_t)((int64_t)(target << 8) >> 8);
}

uint64_t arch_indirect_target(const struct thread *t) {
    return t->cpu->arch.target;
}

bool arch_can_check_in_line(uint64_t target) {
    (void)target;
    return true;
}

/* Leaves 0 in ADDRESS_GPR if the branch goes to `target`. */
static void emit_compare_target(struct emitter *e, uint64_t target) {
    a64_move_address(e, ADDRESS_GPR, target);
    a64_subtract(e, ADDRESS_GPR, ADDRESS_GPR, VALUE_GPR);
}

/* Only a jump can be replaced under a running thread, so a table will come after this check. */
void arch_emit_target_check(struct emitter *e, struct indirect_site *site, uint64_t target) {
    emit_compare_target(e, target);
    site->head = emit_far_branch(e, a64_if_not_zero(ADDRESS_GPR), site->stub);
}

void arch_emit_target_found(struct emitter *e) {
    (void)e;
}

/* The hash is the target's bits from 2 up, as they stand; one instruction can add 16 more above. */
static unsigned hash_bits(const struct indirect_site *site) {
    return MIN((unsigned)__builtin_ctz(site->table_size), 14);
}

void arch_emit_table_lookup(struct emitter *e, struct indirect_site *site) {
    site->arch.miss = site->stub;
    for (uint32_t i = 0; i < 1U << hash_bits(site); i++)
        site->table[i] = (uint32_t)(uint64_t)site->arch.miss;

    if (e->at == site->head && site->table_size == SMALL_TABLE)
        a64_word(e, A64_NOP); /* to become the jump to a large table */
    uint64_t table = (uint64_t)site->table;
    a64_keep_bits(e, ADDRESS_GPR, VALUE_GPR, 2, hash_bits(site));
    a64_insert_high_half(e, ADDRESS_GPR, (uint16_t)(table >> 16));
    a64_load_sized(e, ADDRESS_GPR, a64_reach(e, ADDRESS_GPR, ADDRESS_GPR, (uint16_t)table, 4), 4);
    a64_jump_to_register(e, ADDRESS_GPR);
}

/* Just before such an edge stands its jump to the next in the chain. */
void arch_emit_table_edge(struct emitter *e, struct indirect_site *site, uint64_t target,
                          struct indirect_link *link) {
    const uint8_t *mismatch = a64_jump(e, site->arch.miss);
    link->entry = e->at;
    emit_compare_target(e, target);
    a64_branch(e, a64_if_not_zero(ADDRESS_GPR), mismatch);

    uint32_t *bucket = &site->table[target / 4 % (1U << hash_bits(site))];
    const uint8_t *edge = (const uint8_t *)(uint64_t)*bucket;
    if (edge == site->arch.miss) {
        link->bucket = bucket;
        link->bucket_value = (uint32_t)(uint64_t)link->entry;
        return;
    }
    while (a64_target_of(edge - 4) != site->arch.miss)
        edge = a64_target_of(edge - 4);
    link->chain = (uint8_t *)edge - 4;
}
