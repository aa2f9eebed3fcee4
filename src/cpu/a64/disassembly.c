#include "cpu/a64/arithmetic.h"
#include "cpu/a64/llvm.h"
#include "cpu/instruction_set.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

enum { WORD_BYTES = 4, PAGE_SHIFT_OF_ADRP = 12, FP = 29, SP = 31 };

enum relative_kind {
    RELATIVE_JUMP,
    RELATIVE_BRANCH, /* a conditional jump */
    RELATIVE_OTHER,
    RELATIVE_BYTE, /* the distance has two more bits, and is in bytes rather than words */
    RELATIVE_PAGE, /* the same, in pages */
};

/* The instructions whose last operand is a distance from themselves. */
static const struct relative_form {
    uint32_t mask, bits;
    uint8_t shift, width; /* of the distance */
    uint8_t kind;
} relative_forms[] = {
    {0xfc000000, 0x14000000, 0, 26, RELATIVE_JUMP},   /* b */
    {0xfc000000, 0x94000000, 0, 26, RELATIVE_OTHER},  /* bl */
    {0xff00000e, 0x5400000e, 5, 19, RELATIVE_JUMP},   /* b.al */
    {0xff000000, 0x54000000, 5, 19, RELATIVE_BRANCH}, /* b.cond, bc.cond */
    {0x7e000000, 0x34000000, 5, 19, RELATIVE_BRANCH}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, 5, 14, RELATIVE_BRANCH}, /* tbz, tbnz */
    {0x3b000000, 0x18000000, 5, 19, RELATIVE_OTHER},  /* ldr, ldrsw and prfm of a literal */
    {0x9f000000, 0x10000000, 5, 19, RELATIVE_BYTE},   /* adr */
    {0x9f000000, 0x90000000, 5, 19, RELATIVE_PAGE},   /* adrp */
};

static uint32_t word_of(struct code_bytes code) {
    const uint8_t *b = code.bytes;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static const struct relative_form *find_relative_form(uint32_t word) {
    for (size_t i = 0; i < COUNT_OF(relative_forms); i++)
        if ((word & relative_forms[i].mask) == relative_forms[i].bits)
            return &relative_forms[i];
    return NULL;
}

static uint64_t address_named(const struct relative_form *form, uint32_t word, uint64_t address) {
    uint64_t sign = (uint64_t)1 << (form->width - 1);
    uint64_t distance = (((word >> form->shift & (2 * sign - 1)) ^ sign) - sign) * WORD_BYTES;
    if (form->kind == RELATIVE_BYTE || form->kind == RELATIVE_PAGE)
        distance += word >> 29 & 3;
    return form->kind == RELATIVE_PAGE
               ? ((address >> PAGE_SHIFT_OF_ADRP) + distance) << PAGE_SHIFT_OF_ADRP
               : address + distance;
}

static bool is_last_register(unsigned number) {
    return number == 27 || number == 28;
}

/* Pairs save and restore registers, as pushes and pops do elsewhere. That is also where the last
 * registers show, since a function that takes them must save them. */
static unsigned uses_of(uint32_t word) {
    bool is_single = (word & 0x3b000000) == 0x39000000 || (word & 0x3b200c00) == 0x38000000;
    bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = word >> 26 & 1;
    bool is_add_to_fp = (word & 0xffc0001f) == (0x91000000 | FP);
    unsigned base = word >> 5 & 31;
    bool moves_last = ((is_single || is_pair) && is_last_register(word & 31)) ||
                      (is_pair && is_last_register(word >> 10 & 31));
    return (is_single && base == SP ? USES_STACK_SLOT : 0) |
           (is_single && base == FP ? USES_FRAME_SLOT : 0) |
           (is_add_to_fp && base == SP ? SETS_FRAME_POINTER : 0) |
           (moves_last && !is_vector ? USES_LAST_REGISTERS : 0);
}

static struct instruction_facts a64_facts(struct code_bytes code) {
    if (code.size < WORD_BYTES)
        return (struct instruction_facts){0};
    uint32_t word = word_of(code);
    struct instruction_facts facts = {.length = WORD_BYTES, .uses = uses_of(word)};
    const struct relative_form *form = find_relative_form(word);
    facts.is_branch = form && form->kind == RELATIVE_BRANCH;
    if (facts.is_branch || (form && form->kind == RELATIVE_JUMP))
        facts.target = address_named(form, word, code.address);
    return facts;
}

static struct disassembled a64_disassemble(struct code_bytes code, bool is_intel) {
    (void)is_intel;
    if (code.size < WORD_BYTES)
        return (struct disassembled){.text = "?"};
    if (!llvm_load())
        return (struct disassembled){
            "?",
            "AArch64 code is listed with the library of LLVM 14 or later, which was not found "
            "(apt install llvm-runtime, or dnf install llvm-libs), so only the counts are shown."};
    struct disassembled result = {0};
    uint32_t word = word_of(code);
    char *text = result.text;
    if (!llvm_disassemble(code.bytes, text, sizeof result.text)) {
        snprintf(text, sizeof result.text, ".inst 0x%08" PRIx32, word);
        return result;
    }
    /* LLVM has tabs around the mnemonic, and prints a distance where a reader wants the address. */
    const char *mnemonic = text + strspn(text, "\t");
    memmove(text, mnemonic, strlen(mnemonic) + 1);
    for (char *tab; (tab = strchr(text, '\t'));)
        *tab = ' ';
    const struct relative_form *form = find_relative_form(word);
    char *last = strrchr(text, ' ');
    if (form && last)
        snprintf(last, sizeof result.text - (size_t)(last - text), " 0x%" PRIx64,
                 address_named(form, word, code.address));
    return result;
}

static struct arithmetic a64_arithmetic(struct code_bytes code) {
    return code.size < WORD_BYTES ? (struct arithmetic){0}
                                  : a64_arithmetic_of(word_of(code), code.vector_bytes);
}

const struct instruction_set a64_instruction_set = {EM_AARCH64, a64_facts, a64_disassemble,
                                                    a64_arithmetic};
