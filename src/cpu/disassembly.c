#include "cpu/disassembly.h"

#include <Zydis/Zydis.h>
#include <elf.h>

bool can_disassemble(uint16_t elf_machine) {
    return elf_machine == EM_X86_64;
}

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

struct instruction disassemble(const struct machine_code *code, object_id object, uint64_t address,
                               const char **why) {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    start_formatter(&formatter, code->is_intel);
    struct instruction result = {0};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    size_t size;
    const uint8_t *bytes = code->read(code->context, object, address, &size, why);
    if (!bytes ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                      decoded.operand_count_visible, result.text,
                                                      sizeof result.text, address, NULL)))
        return (struct instruction){.text = "?"};
    result.length = decoded.length;
    result.is_branch = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
    bool is_jump = result.is_branch || decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
    if (is_jump && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        ZydisCalcAbsoluteAddress(&decoded, &operands[0], address, &result.target);
    return result;
}
