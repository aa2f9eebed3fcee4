#include "engine/arch/x86/simulate/accesses.h"

#include "engine/runtime/engine.h"

enum { WIDEST_OPERAND = 64 };

static bool is_legacy(const struct instruction *in, unsigned map, unsigned opcode, unsigned mask) {
    return in->encoding == ENCODING_LEGACY && in->map == map && (in->opcode & mask) == opcode;
}

static struct access *add(struct accesses *all, struct access access) {
    all->traits += access.is_write ? TRAIT_WRITE : TRAIT_READ;
    all->items[all->count] = access;
    return &all->items[all->count++];
}

static struct access *add_at(struct accesses *all, enum gpr base, uint32_t size, bool is_write) {
    return add(all, (struct access){
                        .size = size, .place = PLACE_REGISTER, .base = base, .is_write = is_write});
}

static void add_string(struct accesses *all, const struct instruction *in) {
    enum { SOURCE = 1, READS_TARGET = 2, WRITES_TARGET = 4 };
    static const uint8_t uses[] = {SOURCE | WRITES_TARGET,
                                   SOURCE | READS_TARGET,
                                   0,
                                   WRITES_TARGET,
                                   SOURCE,
                                   READS_TARGET}; /* movs, cmps, -, stos, lods, scas */
    unsigned use = uses[(in->opcode - 0xa4) / 2];
    if (use & SOURCE)
        add_at(all, RSI, in->form.memory_size, false)->segment = in->segment;
    if (use & (READS_TARGET | WRITES_TARGET))
        add_at(all, RDI, in->form.memory_size, use & WRITES_TARGET);
    if (in->kind == KIND_REP_STRING)
        all->traits = TRAIT_BC; /* the rest depends on its turns */
}

uint32_t accesses_vector_length(const struct instruction *in) {
    const uint8_t *prefix = in->bytes + in->extension_at;
    if (in->encoding == ENCODING_EVEX)
        return 16U << (prefix[3] >> 5 & 3);
    return 16U << (prefix[prefix[0] == 0xc5 ? 1 : 2] >> 2 & 1);
}

uint32_t accesses_mask_register(const struct instruction *in) {
    return in->encoding == ENCODING_EVEX ? in->bytes[in->extension_at + 3] & 7 : 0;
}

static enum lanes lanes_of(const struct instruction *in) {
    static const struct {
        uint8_t encoding, map, opcode, mask, lanes;
    } rows[] = {
        {ENCODING_VEX, 2, 0x2c, 0xfc, LANES_MASKED},   /* vmaskmov */
        {ENCODING_VEX, 2, 0x8c, 0xfd, LANES_MASKED},   /* vpmaskmov */
        {ENCODING_EVEX, 1, 0x10, 0xfe, LANES_SPANNED}, /* vmovu, vmovs */
        {ENCODING_EVEX, 1, 0x28, 0xfe, LANES_SPANNED}, /* vmova */
        {ENCODING_EVEX, 1, 0x6f, 0xef, LANES_SPANNED}, /* vmovdq */
        {ENCODING_EVEX, 2, 0x88, 0xfc, LANES_PACKED},  /* expand, compress */
        {ENCODING_EVEX, 2, 0x62, 0xfe, LANES_PACKED},
    };
    if (in->form.flags & FORM_VSIB)
        return LANES_GATHERED;
    if (in->encoding == ENCODING_LEGACY || !in->form.element_size ||
        (in->encoding == ENCODING_EVEX && !accesses_mask_register(in)))
        return LANES_NONE;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].encoding == in->encoding && rows[i].map == in->map &&
            rows[i].opcode == (in->opcode & rows[i].mask))
            return rows[i].lanes;
    return LANES_NONE;
}

static bool modifies_as_write(void) {
    return !engine.config.is_cachegrind;
}

/* Valgrind makes a load and a compare-and-swap of it, with a branch back in case that fails. */
static void add_locked(struct accesses *all, const struct instruction *in, struct access access) {
    bool is_compare = is_legacy(in, 1, 0xb0, 0xfe) || is_legacy(in, 1, 0xc7, 0xff);
    access.is_write = is_compare && modifies_as_write();
    add(all, access);
    if (!is_compare)
        all->traits += TRAIT_BC + (modifies_as_write() ? TRAIT_WRITE : TRAIT_READ);
    all->traits |= TRAIT_GE;
}

static struct access operand_access(const struct instruction *in) {
    const struct engine_config *config = &engine.config;
    struct access access = {.size = in->form.memory_size, .segment = in->segment};
    if (access.size == 0 || access.size > WIDEST_OPERAND) /* it saves or restores state */
        access.size = MIN(config->i1.line, MIN(config->d1.line, config->ll.line));
    if (!in->has_memory) { /* mov with the address in place of ModRM */
        access.place = PLACE_CONSTANT;
        memcpy(&access.offset, in->bytes + in->modrm_at, in->form.immediate_size);
    } else if (is_legacy(in, 1, 0xa3, 0xe7)) {
        access.place = PLACE_BIT;
        access.size = 1;
    } else if (in->is_rip_relative && in->segment != PREFIX_GS) {
        access.place = PLACE_CONSTANT;
        access.offset = (int64_t)in->address;
    } else if ((in->form.flags & FORM_POPS) && in->base == RSP) {
        access.offset = in->form.stack_size;
    }
    return access;
}

static void add_operand(struct accesses *all, const struct instruction *in) {
    bool loads = in->form.flags & FORM_LOADS, stores = in->form.flags & FORM_STORES;
    struct access access = operand_access(in);
    all->lanes = lanes_of(in);
    access.is_write = stores && (!loads || all->lanes || modifies_as_write());
    if (loads && stores && (in->has_lock || is_legacy(in, 0, 0x86, 0xfe)))
        add_locked(all, in, access);
    else
        add(all, access);
    if (counts_each_lane(all->lanes))
        all->traits = 0;
}

static bool only_flushes(const struct instruction *in) {
    unsigned extension = in->reg & 7;
    return is_legacy(in, 1, 0xae, 0xff) && (extension == 7 || (extension == 6 && in->has_66));
}

static void add_usual(struct accesses *all, const struct instruction *in) {
    unsigned flags = in->form.flags, size = in->form.stack_size;
    if (flags & FORM_POPS)
        add_at(all, is_legacy(in, 0, 0xc9, 0xff) ? RBP : RSP, size, false);
    if ((flags & (FORM_LOADS | FORM_STORES)) && !only_flushes(in) &&
        (in->has_memory || is_legacy(in, 0, 0xa0, 0xfc)))
        add_operand(all, in);
    if ((flags & FORM_PUSHES) && all->count < COUNT_OF(all->items))
        add_at(all, RSP, size, true)->offset = -(int64_t)size;
}

struct accesses accesses_of(const struct instruction *in) {
    struct accesses all = {0};
    if (in->kind >= KIND_SYSCALL && in->kind != KIND_RETURN_POP)
        return all;
    if (is_legacy(in, 0, 0xa4, 0xfc) || is_legacy(in, 0, 0xaa, 0xfe) ||
        is_legacy(in, 0, 0xac, 0xfc))
        add_string(&all, in);
    else if (is_legacy(in, 0, 0xd7, 0xff))
        add(&all, (struct access){.size = 1, .place = PLACE_TRANSLATE, .segment = in->segment});
    else if (in->encoding != ENCODING_EVEX && in->map == 1 && in->opcode == 0xf7) /* maskmovdqu */
        add_at(&all, RDI, in->form.memory_size, modifies_as_write())->segment = in->segment;
    else
        add_usual(&all, in);
    if (in->kind == KIND_BRANCH || in->kind == KIND_FIXED_BRANCH)
        all.traits |= TRAIT_BC;
    if (in->kind == KIND_JUMP_INDIRECT || in->kind == KIND_CALL_INDIRECT)
        all.traits |= TRAIT_BI;
    return all;
}

uint32_t accesses_gathered_lanes(const struct instruction *in) {
    uint32_t index_size = in->opcode & 1 ? 8 : 4;
    return accesses_vector_length(in) / MAX(in->form.memory_size, index_size);
}

static uint32_t operand_bytes(const struct instruction *in, enum lanes lanes, bool is_write) {
    bool loads = in->form.flags & FORM_LOADS, stores = in->form.flags & FORM_STORES;
    if (only_flushes(in) || !(is_write ? stores : loads && !(stores && lanes)))
        return 0;
    return in->form.memory_size * (lanes == LANES_GATHERED ? accesses_gathered_lanes(in) : 1);
}

uint16_t accesses_bytes(const struct instruction *in, bool is_write) {
    struct accesses all = accesses_of(in);
    uint32_t bytes = all.count ? operand_bytes(in, all.lanes, is_write) : 0;
    for (const struct access *access = all.items; access < all.items + all.count; access++) {
        bool is_implicit = access->place == PLACE_REGISTER || access->place == PLACE_TRANSLATE;
        bytes += is_implicit && access->is_write == is_write ? access->size : 0;
    }
    return (uint16_t)bytes;
}

uint32_t accesses_registers(const struct instruction *in, const struct access *access) {
    uint32_t operand = 1U << in->base | 1U << in->index;
    const uint32_t by_place[] = {[PLACE_OPERAND] = operand,
                                 [PLACE_BIT] = operand | 1U << in->reg,
                                 [PLACE_REGISTER] = 1U << access->base,
                                 [PLACE_TRANSLATE] = 1U << RBX | 1U << RAX,
                                 [PLACE_CONSTANT] = 0};
    return by_place[access->place] & ~(1U << NO_GPR);
}

int32_t accesses_stack_step(const struct instruction *in) {
    bool is_step = (is_legacy(in, 0, 0x50, 0xf0) && !(in->named & 1U << RSP)) ||
                   is_legacy(in, 0, 0x68, 0xfd) || in->kind == KIND_CALL || in->kind == KIND_RETURN;
    return !is_step                         ? 0
           : (in->form.flags & FORM_PUSHES) ? -in->form.stack_size
                                            : in->form.stack_size;
}
