/* What the decoder knows about each opcode. make_forms.c fills these tables from Zydis. */
#pragma once

#include <stdint.h>

enum form_flag {
    FORM_VALID = 1 << 0,
    FORM_MODRM = 1 << 1,
    /* Which fields name a general register. */
    FORM_REG_GPR = 1 << 2,
    FORM_RM_GPR = 1 << 3,
    FORM_VVVV_GPR = 1 << 4,
    FORM_OPCODE_GPR = 1 << 5,
    FORM_READS_FLAGS = 1 << 6,
    FORM_KILLS_FLAGS = 1 << 7, /* always overwrites OF, SF, ZF, AF and PF */
    FORM_KILLS_CARRY = 1 << 8,
    /* Of the ModRM memory operand. */
    FORM_LOADS = 1 << 9,
    FORM_STORES = 1 << 10,
    FORM_VSIB = 1 << 11, /* its index is a vector register */
    /* Implicit accesses of `stack_size` bytes. */
    FORM_PUSHES = 1 << 12,
    FORM_POPS = 1 << 13,
    /* Of general registers: the one that `reg` names; one that no field names. */
    FORM_WRITES_REG = 1 << 14,
    FORM_WRITES_UNNAMED = 1 << 15,
};

struct form {
    uint16_t flags;
    uint16_t memory_size; /* bytes; of one element for VSIB */
    uint8_t immediate_size;
    uint8_t disp8_scale; /* EVEX multiplies an 8-bit displacement by it */
    uint8_t stack_size;
    uint8_t element_size; /* bytes in one element of the memory operand */
    uint16_t work;        /* in form_work[] */
};

/* A form's floating-point operations, by the rule of cpu/arithmetic.h. */
struct form_work {
    uint8_t operations, vector_operations;
    uint8_t idle_rms; /* a bit for each r/m that makes it another instruction, which does none */
};

enum encoding { ENCODING_LEGACY, ENCODING_VEX, ENCODING_EVEX };

/* A page is the 256 opcodes that share a map and prefixes. */
enum {
    LEGACY_PAGES = 4 * 3 * 2 * 2,   /* map, repeat prefix (none, F3, F2), 66, W */
    VEX_PAGES = 3 * 4 * 2 * 2,      /* map 1 to 3, pp, W, L */
    EVEX_PAGES = 6 * 4 * 2 * 4 * 2, /* map 1 to 6, pp, W, L'L, b */
    FORM_PAGES = LEGACY_PAGES + VEX_PAGES + EVEX_PAGES,
};

static inline unsigned legacy_page(unsigned map, unsigned repeat, unsigned has_66, unsigned w) {
    return ((map * 3 + repeat) * 2 + has_66) * 2 + w;
}

static inline unsigned vex_page(unsigned map, unsigned pp, unsigned w, unsigned l) {
    return LEGACY_PAGES + (((map - 1) * 4 + pp) * 2 + w) * 2 + l;
}

static inline unsigned evex_page(unsigned map, unsigned pp, unsigned w, unsigned ll, unsigned b) {
    return LEGACY_PAGES + VEX_PAGES + ((((map - 1) * 4 + pp) * 2 + w) * 4 + ll) * 2 + b;
}

static inline unsigned vector_page_map(unsigned page) {
    page -= LEGACY_PAGES;
    return 1 + (page < VEX_PAGES ? page / (VEX_PAGES / 3) : (page - VEX_PAGES) / (EVEX_PAGES / 6));
}

/* forms[form_groups[form_pages[page][opcode]][8 * (mod == 3) + reg]]. Form 0 is invalid. */
extern const uint16_t form_pages[FORM_PAGES][256];
extern const uint16_t form_groups[][16];
extern const struct form forms[];
extern const struct form_work form_work[];
