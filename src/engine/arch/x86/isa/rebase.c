#include "engine/arch/x86/isa/rebase.h"

/* No instruction with a memory operand uses these three without naming them. */
enum gpr rebase_scratch(const struct instruction *in) {
    return in->reg != RSI && in->vvvv != RSI ? RSI : in->reg != RDI && in->vvvv != RDI ? RDI : RBP;
}

static void copy_bytes(struct emitter *e, const struct instruction *in, unsigned from,
                       unsigned to) {
    for (unsigned i = from; i < to; i++)
        x64_byte(e, in->bytes[i]);
}

void rebase(struct emitter *e, const struct instruction *in, enum gpr base) {
    for (unsigned i = 0; i < in->extension_at; i++)
        if (in->bytes[i] != PREFIX_GS && in->bytes[i] != PREFIX_ADDRESS_32 &&
            (in->bytes[i] & 0xf0) != 0x40)
            x64_byte(e, in->bytes[i]);
    uint8_t *extension = e->at;
    copy_bytes(e, in, in->extension_at, in->modrm_at);
    if (in->encoding == ENCODING_LEGACY && (extension[0] & 0xf0) == 0x40)
        extension[0] &= ~3; /* X and B */
    else if (in->encoding != ENCODING_LEGACY && extension[0] != 0xc5)
        extension[1] |= 0x60; /* the same two, inverted */
    x64_modrm(e, in->reg, x64_at(base, 0));
    copy_bytes(e, in, in->length - in->form.immediate_size, in->length);
}
