/* Runs at build time: asks Zydis about every opcode, and writes the tables of forms.h. Looking an
 * instruction up there is over ten times quicker than decoding it with Zydis. */
#include "engine/arch/x86/isa/forms.h"

#include "cpu/arithmetic.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ROWS = 8192 };

static ZydisDecoder decoder;
static uint16_t pages[FORM_PAGES][256], groups[MAX_ROWS][16];
static struct form rows[MAX_ROWS];
static struct form_work works[MAX_ROWS];
static size_t work_count = 1, row_count = 1, group_count = 1;

struct prefix {
    enum encoding encoding;
    uint8_t bytes[6];
    size_t length;
};

static uint16_t intern(void *table, size_t *count, const void *row, size_t size) {
    for (size_t i = 0; i < *count; i++)
        if (memcmp((char *)table + i * size, row, size) == 0)
            return (uint16_t)i;
    ZYAN_ASSERT(*count < MAX_ROWS);
    memcpy((char *)table + *count * size, row, size);
    return (uint16_t)(*count)++;
}

static uint16_t flag_effects(const ZydisDecodedInstruction *instruction) {
    const uint32_t five = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF |
                          ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF;
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    if (flags->tested & (five | ZYDIS_CPUFLAG_CF))
        return FORM_READS_FLAGS;
    /* A count of zero leaves the flags alone, and so may a CPU where they are "undefined". Only AF
     * after logic is known to be overwritten. */
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
        category == ZYDIS_CATEGORY_STRINGOP)
        return 0;
    uint32_t written = flags->modified | flags->set_0 | flags->set_1;
    if (category == ZYDIS_CATEGORY_LOGICAL)
        written |= flags->undefined & ZYDIS_CPUFLAG_AF;
    if ((written & five) != five)
        return 0;
    return FORM_KILLS_FLAGS | ((written & ZYDIS_CPUFLAG_CF) ? FORM_KILLS_CARRY : 0);
}

static uint16_t register_field(const ZydisDecodedOperand *operand) {
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
    if (class < ZYDIS_REGCLASS_GPR8 || class > ZYDIS_REGCLASS_GPR64)
        return 0;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    switch (operand->encoding) {
    case ZYDIS_OPERAND_ENCODING_MODRM_REG:
        return FORM_REG_GPR | (writes ? FORM_WRITES_REG : 0);
    case ZYDIS_OPERAND_ENCODING_MODRM_RM:
        return FORM_RM_GPR;
    case ZYDIS_OPERAND_ENCODING_NDSNDD:
        return FORM_VVVV_GPR;
    case ZYDIS_OPERAND_ENCODING_OPCODE:
        return FORM_OPCODE_GPR;
    default:
        return writes ? FORM_WRITES_UNNAMED : 0;
    }
}

static void add_memory(struct form *form, const ZydisDecodedInstruction *instruction,
                       const ZydisDecodedOperand *operand) {
    bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        if (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RBP) {
            form->flags |= writes ? FORM_PUSHES : FORM_POPS;
            form->stack_size = (uint8_t)(operand->size / 8);
        } else {
            form->memory_size = operand->size / 8; /* a string instruction's step */
        }
        return;
    }
    form->memory_size = operand->size / 8;
    form->element_size = (uint8_t)(operand->element_size / 8);
    form->disp8_scale = (uint8_t)operand->mem.disp.value; /* the displacement tried is 1 */
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        form->flags |= FORM_VSIB;
    ZydisInstructionCategory category = instruction->meta.category;
    bool is_hint = category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
                   category == ZYDIS_CATEGORY_PREFETCH;
    if (!is_hint && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
        form->flags |= (reads ? FORM_LOADS : 0) | (writes ? FORM_STORES : 0);
}

static uint16_t intern_work(struct form_work work) {
    return intern(works, &work_count, &work, sizeof work);
}

static uint16_t work_of(const uint8_t *bytes) {
    struct arithmetic a = arithmetic_of(bytes, 15);
    return intern_work((struct form_work){a.operations, a.vector_bits ? a.operations : 0, 0});
}

static struct form describe(const uint8_t *bytes) {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct form form = {0};
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, 15, &instruction, operands)))
        return form;
    /* Zydis decodes these too, jumps among them, though only Knights Corner ran them. */
    if (instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
        instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
        return form;
    form.flags = FORM_VALID | flag_effects(&instruction);
    form.work = work_of(bytes);
    form.immediate_size = (instruction.raw.imm[0].size + instruction.raw.imm[1].size) / 8;
    for (size_t i = 0; i < instruction.operand_count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            form.flags |= register_field(&operands[i]);
        else if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(&form, &instruction, &operands[i]);
    }
    if (instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM)
        form.flags |= FORM_MODRM;
    else
        form.immediate_size += instruction.raw.disp.size / 8; /* mov with a 64-bit address */
    if (instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
        form.disp8_scale = 1;
    return form;
}

/* Some forms are valid only with a mask register, or with three different registers. */
static struct form try_modrm(const struct prefix *prefix, unsigned opcode, unsigned modrm) {
    uint8_t bytes[16] = {0};
    memcpy(bytes, prefix->bytes, prefix->length);
    uint8_t *tail = bytes + prefix->length;
    tail[0] = (uint8_t)opcode;
    tail[1] = (uint8_t)modrm;
    tail[2] = (uint8_t)((modrm + 8) & 0x38); /* SIB: the index follows reg, the base is rax */
    tail[3] = 1;
    struct form form = describe(bytes);
    if (form.flags || prefix->encoding == ENCODING_LEGACY)
        return form;
    bytes[2] ^= 8 << 3;
    form = describe(bytes);
    if (form.flags || prefix->encoding == ENCODING_VEX)
        return form;
    bytes[2] ^= 8 << 3;
    bytes[3] |= 1;
    return describe(bytes);
}

/* With mod 3, r/m may be part of the opcode. The form must hold for all of its values. */
static struct form register_form(const struct prefix *prefix, unsigned opcode, unsigned reg) {
    enum { KILLS = FORM_KILLS_FLAGS | FORM_KILLS_CARRY };
    struct form all = {0};
    uint16_t work = 0;
    uint8_t idle_rms = 0;
    for (unsigned rm = 0; rm < (prefix->encoding == ENCODING_LEGACY ? 8 : 2); rm++) {
        struct form form = try_modrm(prefix, opcode, 0xc0 | reg << 3 | rm);
        work = form.work ? form.work : work;
        if (!form.work && prefix->encoding == ENCODING_LEGACY)
            idle_rms |= 1U << rm;
        if (!all.flags)
            all = form;
        else if (form.flags)
            all.flags = ((all.flags | form.flags) & ~KILLS) | (all.flags & form.flags & KILLS);
    }
    if (work)
        all.work = intern_work(
            (struct form_work){works[work].operations, works[work].vector_operations, idle_rms});
    return all;
}

static bool is_legacy_escape(const struct prefix *prefix, unsigned opcode) {
    static const uint8_t first_bytes[] = {0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x62, 0x64, 0x65,
                                          0x66, 0x67, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3};
    if (prefix->encoding != ENCODING_LEGACY)
        return false;
    uint8_t last = prefix->bytes[prefix->length - 1];
    if (last == 0x0f) /* 0F 0F is 3DNow!, whose opcode comes last */
        return opcode == 0x38 || opcode == 0x3a || opcode == 0x0f;
    return (last & 0xf0) == 0x40 &&
           ((opcode & 0xf0) == 0x40 || memchr(first_bytes, (int)opcode, sizeof first_bytes));
}

static void fill_page(unsigned page, const struct prefix *prefix) {
    for (unsigned opcode = 0; opcode < 256; opcode++) {
        if (is_legacy_escape(prefix, opcode))
            continue;
        uint16_t group[16];
        for (unsigned reg = 0; reg < 8; reg++) {
            struct form memory = try_modrm(prefix, opcode, 0x44 | reg << 3);
            struct form direct = register_form(prefix, opcode, reg);
            group[reg] = intern(rows, &row_count, &memory, sizeof memory);
            group[8 + reg] = intern(rows, &row_count, &direct, sizeof direct);
        }
        pages[page][opcode] = intern(groups, &group_count, group, sizeof group);
    }
}

static void fill_legacy_pages(void) {
    for (unsigned i = 0; i < LEGACY_PAGES; i++) {
        unsigned w = i % 2, has_66 = i / 2 % 2, repeat = i / 4 % 3, map = i / 12;
        struct prefix prefix = {ENCODING_LEGACY, {0}, 0};
        if (has_66)
            prefix.bytes[prefix.length++] = 0x66;
        if (repeat)
            prefix.bytes[prefix.length++] = repeat == 1 ? 0xf3 : 0xf2;
        prefix.bytes[prefix.length++] = (uint8_t)(0x41 | w << 3); /* B: 90 is then an xchg */
        if (map)
            prefix.bytes[prefix.length++] = 0x0f;
        if (map > 1)
            prefix.bytes[prefix.length++] = map == 2 ? 0x38 : 0x3a;
        fill_page(legacy_page(map, repeat, has_66, w), &prefix);
    }
}

static void fill_vector_pages(void) {
    for (unsigned i = 0; i < VEX_PAGES; i++) {
        unsigned l = i % 2, w = i / 2 % 2, pp = i / 4 % 4, map = i / 16 + 1;
        struct prefix prefix = {ENCODING_VEX, {0xc4, 0xe0 | map, w << 7 | 0x78 | l << 2 | pp}, 3};
        fill_page(vex_page(map, pp, w, l), &prefix);
    }
    for (unsigned i = 0; i < EVEX_PAGES; i++) {
        unsigned b = i % 2, ll = i / 2 % 4, w = i / 8 % 2, pp = i / 16 % 4, map = i / 64 + 1;
        struct prefix prefix = {
            ENCODING_EVEX, {0x62, 0xf0 | map, w << 7 | 0x7c | pp, ll << 5 | b << 4 | 8}, 4};
        fill_page(evex_page(map, pp, w, ll, b), &prefix);
    }
}

static void write_numbers(FILE *out, const uint16_t *numbers, size_t count) {
    fputc('{', out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%u,", numbers[i]);
    fputs("},\n", out);
}

int main(int argc, char **argv) {
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out) {
        fputs("usage: make-forms OUTPUT.c\n", stderr);
        return 2;
    }
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    fill_legacy_pages();
    fill_vector_pages();
    fputs("#include \"engine/arch/x86/isa/forms.h\"\nconst uint16_t form_pages[FORM_PAGES][256] = "
          "{\n",
          out);
    for (size_t i = 0; i < FORM_PAGES; i++)
        write_numbers(out, pages[i], 256);
    fputs("};\nconst uint16_t form_groups[][16] = {\n", out);
    for (size_t i = 0; i < group_count; i++)
        write_numbers(out, groups[i], 16);
    fputs("};\nconst struct form forms[] = {\n", out);
    for (const struct form *f = rows; f < rows + row_count; f++)
        write_numbers(out,
                      (uint16_t[]){f->flags, f->memory_size, f->immediate_size, f->disp8_scale,
                                   f->stack_size, f->element_size, f->work},
                      7);
    fputs("};\nconst struct form_work form_work[] = {\n", out);
    for (const struct form_work *w = works; w < works + work_count; w++)
        write_numbers(out, (uint16_t[]){w->operations, w->vector_operations, w->idle_rms}, 3);
    fputs("};\n", out);
    return fclose(out) != 0;
}
