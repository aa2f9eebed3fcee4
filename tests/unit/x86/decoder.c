#include "reference.h"

#include "base/hash.h"
#include "engine/arch/x86/isa/rebase.h"

#include <link.h>

enum { FIVE_FLAGS = 0x8d4, CARRY = 1, SLACK = 32 };

struct sample {
    const uint8_t *bytes;
    struct reference known;
    struct instruction in;
};

static void expect(const struct sample *s, bool holds, const char *condition, int line) {
    for (unsigned i = 0; !holds && i < s->known.info.length; i++)
        fprintf(stderr, "%02x ", s->bytes[i]);
    if (!holds)
        fprintf(stderr, "%s\n", reference_text(&s->known));
    unit_check(holds, condition, __FILE__, line);
}

#define EXPECT(condition) expect(s, condition, #condition, __LINE__)

static unsigned bit_of(ZydisRegister reg) {
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ? 1U << (reg - ZYDIS_REGISTER_RAX)
                                                                  : 0;
}

static bool is_modrm_memory(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
           operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
}

static unsigned registers_used(const struct reference *known, bool with_address) {
    unsigned used = 0;
    for (unsigned i = 0; i < known->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &known->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            used |= bit_of(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                 (with_address || !is_modrm_memory(operand)))
            used |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
    }
    return used;
}

static void check_memory(const struct sample *s, const ZydisDecodedOperand *operand) {
    const struct instruction *in = &s->in;
    ZydisRegister base = operand->mem.base;
    EXPECT(in->has_memory);
    if (base == ZYDIS_REGISTER_R13D && s->known.info.raw.modrm.mod == 0)
        return; /* Zydis 4.0 sees a base where the CPU has none */
    EXPECT(in->is_rip_relative == (base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_EIP));
    EXPECT(in->displacement == (int32_t)operand->mem.disp.value);
    EXPECT((uint16_t)(1U << in->base) == bit_of(base));
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB)
        EXPECT((uint16_t)(1U << in->index) == bit_of(operand->mem.index));
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        EXPECT(in->form.flags & FORM_STORES);
}

static void check_operands(const struct sample *s) {
    for (unsigned i = 0; i < s->known.info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &s->known.operands[i];
        bool is_memory = is_modrm_memory(operand);
        bool is_branch = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
        uint64_t address;
        if (is_memory)
            check_memory(s, operand);
        if (is_branch && operand->size == 16) /* xbegin with a 66 prefix */
            continue;
        if ((is_memory && s->in.is_rip_relative) || is_branch) {
            ZydisCalcAbsoluteAddress(&s->known.info, operand, s->in.pc, &address);
            EXPECT(s->in.address == address);
        }
    }
}

static void check_flags(const struct sample *s) {
    const ZydisAccessedFlags *flags = s->known.info.cpu_flags;
    unsigned written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    if (flags->tested & (FIVE_FLAGS | CARRY))
        EXPECT(s->in.form.flags & FORM_READS_FLAGS);
    if (s->in.form.flags & FORM_KILLS_FLAGS)
        EXPECT((written & FIVE_FLAGS) == FIVE_FLAGS);
    if (s->in.form.flags & FORM_KILLS_CARRY)
        EXPECT(written & CARRY);
}

/* It reads as the original does, once that is given the new address. */
static void check_rebased(const struct sample *s) {
    if (s->in.has_67 && s->in.map == 2 && s->in.opcode == 0xf8)
        return; /* movdir64b and enqcmd: the prefix also narrows their second address */
    enum gpr scratch = rebase_scratch(&s->in);
    EXPECT(!(registers_used(&s->known, false) & 1U << scratch));
    uint8_t bytes[SLACK] = {0};
    struct emitter e = {bytes};
    rebase(&e, &s->in, scratch);
    struct reference rebased, wanted = s->known;
    EXPECT(reference_decode(&rebased, bytes) && rebased.info.length == e.at - bytes);
    EXPECT(rebased.info.mnemonic == wanted.info.mnemonic);
    for (unsigned i = 0; i < wanted.info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &rebased.operands[i];
        if (!is_modrm_memory(&wanted.operands[i]))
            continue;
        EXPECT(operand->mem.base == ZYDIS_REGISTER_RAX + scratch && !operand->mem.index);
        EXPECT(!operand->mem.disp.value && operand->mem.segment != ZYDIS_REGISTER_GS);
        wanted.operands[i].mem = operand->mem;
    }
    wanted.info.attributes = rebased.info.attributes;
    char text[128];
    snprintf(text, sizeof text, "%s", reference_text(&wanted));
    EXPECT(strcmp(text, reference_text(&rebased)) == 0);
}

static bool is_hidden_from_programs(const ZydisDecodedInstruction *info) {
    return info->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
           info->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
           info->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
           info->meta.isa_ext == ZYDIS_ISA_EXT_KNC || info->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

static bool transfers_control(const ZydisDecodedInstruction *info) {
    ZydisInstructionCategory category = info->meta.category;
    bool ends_transaction =
        info->mnemonic == ZYDIS_MNEMONIC_XEND || info->mnemonic == ZYDIS_MNEMONIC_XABORT;
    return !ends_transaction &&
           (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
            category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR ||
            category == ZYDIS_CATEGORY_SYSCALL);
}

/* Returns the length, or 0 if there is no instruction to compare. */
static unsigned compare(const uint8_t *bytes) {
    struct sample sample = {.bytes = bytes}, *s = &sample;
    const struct instruction *in = &s->in;
    decode(&s->in, (uint64_t)bytes, SLACK);
    if (!reference_decode(&s->known, bytes) || is_hidden_from_programs(&s->known.info) ||
        (s->known.info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED))
        return 0;
    EXPECT(in->kind < KIND_INVALID && in->length == s->known.info.length);
    if (in->kind != KIND_SYSCALL)
        EXPECT((registers_used(&s->known, true) >> R10 & 3 & ~in->mode) == 0);
    if (transfers_control(&s->known.info))
        EXPECT(in->kind >= KIND_BRANCH);
    check_operands(s);
    check_flags(s);
    if (in->kind == KIND_PLAIN && in->has_memory &&
        (in->is_rip_relative || in->segment == PREFIX_GS))
        check_rebased(s);

    struct instruction cut;
    decode(&cut, in->pc, in->length - 1U);
    EXPECT(cut.kind >= KIND_INVALID);
    return in->length;
}

static int compare_object(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    for (int i = 0; i < object->dlpi_phnum && strstr(object->dlpi_name, "/libc."); i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        const uint8_t *code = (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; at + SLACK < segment->p_filesz; ++*(long *)count) {
            unsigned length = compare(code + at);
            at += length ? length : 1;
        }
    }
    return 0;
}

TEST(decoder_agrees_with_zydis_on_the_c_library) {
    long count = 0;
    dl_iterate_phdr(compare_object, &count);
    CHECK(count > 50000);
}

/* Random bytes seldom get past the first escape, so each start gets its share. */
static const struct start {
    uint8_t length, bytes[4], random_bits[4];
} starts[] = {
    {0, {0}, {0}},
    {1, {0x40}, {0x0f}},
    {1, {0x0f}, {0}},
    {2, {0x40, 0x0f}, {0x0f}},
    {3, {0x40, 0x0f, 0x38}, {0x0f, 0, 0x02}},
    {1, {0xc5}, {0}},
    {3, {0xc4, 0, 0}, {0, 0xe3, 0xff}},
    {3, {0xc4, 0, 0x78}, {0, 0xe3, 0x87}},
    {4, {0x62, 0, 0x04, 0}, {0, 0xf7, 0xfb, 0xff}},
    {4, {0x62, 0, 0x7c, 0x08}, {0, 0xf7, 0x83, 0x71}},
};

static void invent(uint8_t *bytes, const struct start *start, uint64_t *random) {
    static const uint8_t prefixes[] = {0x66, 0x66, 0xf2, 0xf3, 0x67, 0x64, 0x65, 0x65, 0x2e, 0xf0};
    for (size_t i = 0; i < SLACK; i += 8) {
        *random = hash_mix(*random, 1);
        memcpy(bytes + i, random, 8);
    }
    uint64_t choice = *random = hash_mix(*random, 1);
    for (int left = 3; left && choice % 2; left--, choice /= 32)
        *bytes++ = prefixes[choice / 2 % sizeof prefixes];
    for (unsigned i = 0; i < start->length; i++)
        bytes[i] = start->bytes[i] | (bytes[i] & start->random_bits[i]);
    if (*random >> 62 == 0) /* rip-relative */
        bytes[start->length + 1] = (bytes[start->length + 1] & 0x38) | 5;
}

TEST(decoder_agrees_with_zydis_on_random_bytes) {
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        long valid = 0;
        for (int round = 0; round < 150000; round++) {
            uint8_t bytes[SLACK];
            invent(bytes, &starts[i], &random);
            valid += compare(bytes) != 0;
        }
        CHECK(valid > 1000);
    }
}

static struct instruction decoded(const char *bytes, size_t size) {
    struct instruction in;
    decode(&in, (uint64_t)bytes, size);
    return in;
}

TEST(decoder_guesses_no_length) {
    /* EVEX.b on registers is no listed form of vshufps, which has an immediate, or of vandps. */
    struct instruction in = decoded("\x62\xf1\x7c\x18\xc6\xc1\xb8\xc3", 8);
    CHECK(instruction_is_unlisted(&in) && in.length == 7);
    in = decoded("\x62\xf1\x7c\x18\x54\xc1\xb8\xc3", 8);
    CHECK(instruction_is_unlisted(&in) && in.length == 6);
    CHECK(decoded("\xc5\xf8\x84\xc0\0\0\0\0", 8).kind == KIND_INVALID);
    CHECK(decoded("\xc5\xf9\x77\xc0\0\0\0\0", 8).kind == KIND_INVALID);
    CHECK(decoded("\x62\xf5\x7c\x08\xfe\xc0\0\0", 8).kind == KIND_INVALID);
    in = decoded("\x66\xe9\0\0\0\0", 6);
    CHECK(instruction_is_short_on_amd(&in));
    in = decoded("\x66\x66\x48\xe8\0\0\0\0", 8); /* as before __tls_get_addr */
    CHECK(!instruction_is_short_on_amd(&in));
}
