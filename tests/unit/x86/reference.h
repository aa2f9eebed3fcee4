/* Zydis, as the judge of the engine's decoder and encoder. */
#pragma once

#include "../unit.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>

struct reference {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool reference_decode(struct reference *known, const uint8_t *bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                               &known->info, known->operands));
}

/* As if it stood at address 0. The text lasts until the next call. */
static inline const char *reference_text(const struct reference *known) {
    static char text[128];
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, 0);
    ZydisFormatterFormatInstruction(&formatter, &known->info, known->operands,
                                    known->info.operand_count_visible, text, sizeof text, 0, NULL);
    return text;
}
