#include "cpu/instruction_set.h"

#include <Zydis/Zydis.h>
#include <elf.h>

static void start_formatter(ZydisFormatter *formatter, bool is_intel) {
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } properties[] = {{ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
                      {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
                      {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
                      {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
                      {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE}};
    ZydisFormatterInit(formatter,
                       is_intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        ZydisFormatterSetProperty(formatter, properties[i].property, properties[i].value);
}

static bool decode(struct code_bytes code, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand *operands) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, decoded, operands));
}

static struct disassembled x86_disassemble(struct code_bytes code, bool is_intel) {
    ZydisFormatter formatter;
    start_formatter(&formatter, is_intel);
    struct disassembled result = {0};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(code, &decoded, operands) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                      decoded.operand_count_visible, result.text,
                                                      sizeof result.text, code.address, NULL)))
        return (struct disassembled){.text = "?"};
    return result;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister first,
                        ZydisRegister last) {
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return false;
    ZydisRegister whole =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
    return whole >= first && whole <= last;
}

static unsigned uses_of(const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operands) {
    unsigned uses = 0;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
        is_register(&operands[0], ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RBP) &&
        is_register(&operands[1], ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RSP))
        uses |= SETS_FRAME_POINTER;
    for (const ZydisDecodedOperand *o = operands; o < operands + decoded->operand_count_visible;
         o++) {
        bool is_slot = o->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       o->mem.type == ZYDIS_MEMOP_TYPE_MEM && o->mem.index == ZYDIS_REGISTER_NONE;
        uses |= is_slot && o->mem.base == ZYDIS_REGISTER_RSP ? USES_STACK_SLOT : 0;
        uses |= is_slot && o->mem.base == ZYDIS_REGISTER_RBP ? USES_FRAME_SLOT : 0;
        uses |= is_register(o, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15) ? USES_LAST_REGISTERS : 0;
    }
    return uses;
}

static struct instruction_facts x86_facts(struct code_bytes code) {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(code, &decoded, operands))
        return (struct instruction_facts){0};
    struct instruction_facts facts = {.length = decoded.length,
                                      .is_branch = decoded.meta.category == ZYDIS_CATEGORY_COND_BR,
                                      .uses = uses_of(&decoded, operands)};
    bool is_jump = facts.is_branch || decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
    if (is_jump && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        ZydisCalcAbsoluteAddress(&decoded, &operands[0], code.address, &facts.target);
    return facts;
}

static struct arithmetic x86_arithmetic(struct code_bytes code) {
    return arithmetic_of(code.bytes, code.size);
}

const struct instruction_set x86_instruction_set = {EM_X86_64, x86_facts, x86_disassemble,
                                                    x86_arithmetic};

/* The constant that it leaves in rax, or -1; or `before` if it leaves rax alone. */
static long rax_after(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands,
                      long before) {
    bool is_written = in->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
                      in->meta.category != ZYDIS_CATEGORY_COND_BR;
    for (size_t i = 0; i < in->operand_count; i++)
        is_written |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
                      ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
                                                       operands[i].reg.value) == ZYDIS_REGISTER_RAX;
    if (!is_written && in->mnemonic != ZYDIS_MNEMONIC_SYSCALL)
        return before;
    if (in->mnemonic == ZYDIS_MNEMONIC_MOV && in->operand_width >= 32 &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u <= UINT16_MAX)
        return (long)operands[1].imm.value.u;
    return in->mnemonic == ZYDIS_MNEMONIC_XOR && in->operand_width >= 32 &&
                   operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operands[1].reg.value == operands[0].reg.value
               ? 0
               : -1;
}

long syscall_at_end(const uint8_t *code, size_t size) {
    static const uint8_t syscall[] = {0x0f, 0x05};
    if (size < sizeof syscall || memcmp(code + size - sizeof syscall, syscall, sizeof syscall) != 0)
        return -1;
    size -= sizeof syscall;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    long number = -1;
    size_t last_target = 0; /* of the jumps so far, up to the call */
    for (size_t at = 0; at < size; at += in.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &in, operands)))
            return -1;
        size_t next = at + in.length, target = next + (size_t)in.raw.imm[0].value.s;
        if (in.raw.imm[0].is_relative && target <= size)
            last_target = MAX(last_target, target);
        number = next <= last_target ? -1 : rax_after(&in, operands, number);
    }
    return number;
}
