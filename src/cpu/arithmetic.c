#include "cpu/arithmetic.h"

#include <Zydis/Zydis.h>
#include <string.h>

/* A mnemonic is a stem and a suffix. A vector one may have a `v` before them, and digits between,
 * which tell the order of operands or the accuracy. */
struct stem {
    const char *name;
    uint8_t kind;
    uint8_t per_lane; /* operations */
    uint8_t fewer;    /* in each 128 bits: a dot product has one sum fewer than it has products */
};

static const struct stem vector_stems[] = {
    {"add", OPERATION_SIMPLE, 1, 0},         {"sub", OPERATION_SIMPLE, 1, 0},
    {"mul", OPERATION_SIMPLE, 1, 0},         {"addsub", OPERATION_SIMPLE, 1, 0},
    {"hadd", OPERATION_SIMPLE, 1, 0},        {"hsub", OPERATION_SIMPLE, 1, 0},
    {"min", OPERATION_SIMPLE, 1, 0},         {"max", OPERATION_SIMPLE, 1, 0},
    {"range", OPERATION_SIMPLE, 1, 0},       {"scalef", OPERATION_SIMPLE, 1, 0},
    {"rcp", OPERATION_SIMPLE, 1, 0},         {"rsqrt", OPERATION_SIMPLE, 1, 0},
    {"div", OPERATION_DIVISION, 1, 0},       {"sqrt", OPERATION_SQUARE_ROOT, 1, 0},
    {"fmadd", OPERATION_FUSED, 2, 0},        {"fmsub", OPERATION_FUSED, 2, 0},
    {"fnmadd", OPERATION_FUSED, 2, 0},       {"fnmsub", OPERATION_FUSED, 2, 0},
    {"fmaddsub", OPERATION_FUSED, 2, 0},     {"fmsubadd", OPERATION_FUSED, 2, 0},
    {"dp", OPERATION_FUSED, 2, 1},           {"dpbf", OPERATION_FUSED, 4, 0},
    {"fmulc", OPERATION_FUSED, 3, 0},        {"fcmulc", OPERATION_FUSED, 3, 0},
    {"fmaddc", OPERATION_FUSED, 4, 0},       {"fcmaddc", OPERATION_FUSED, 4, 0},
    {"exp", OPERATION_TRANSCENDENTAL, 1, 0}, {0},
};

/* After `f`, or `fi` for an integer operand; the suffix is `r` for reversed, and `p` for a pop. */
static const struct stem x87_stems[] = {
    {"add", OPERATION_SIMPLE, 1, 0},
    {"sub", OPERATION_SIMPLE, 1, 0},
    {"mul", OPERATION_SIMPLE, 1, 0},
    {"scale", OPERATION_SIMPLE, 1, 0},
    {"div", OPERATION_DIVISION, 1, 0},
    {"prem", OPERATION_DIVISION, 1, 0},
    {"sqrt", OPERATION_SQUARE_ROOT, 1, 0},
    {"sin", OPERATION_TRANSCENDENTAL, 1, 0},
    {"cos", OPERATION_TRANSCENDENTAL, 1, 0},
    {"sincos", OPERATION_TRANSCENDENTAL, 1, 0},
    {"ptan", OPERATION_TRANSCENDENTAL, 1, 0},
    {"patan", OPERATION_TRANSCENDENTAL, 1, 0},
    {"2xm", OPERATION_TRANSCENDENTAL, 1, 0},
    {"yl2x", OPERATION_TRANSCENDENTAL, 1, 0},
    {0},
};

/* The stem that is the first `length` letters, less any of `filler` at their end. */
static const struct stem *find_stem(const struct stem *stems, const char *name, size_t length,
                                    const char *filler) {
    for (; stems->name; stems++) {
        size_t used = strlen(stems->name);
        if (used <= length && strncmp(name, stems->name, used) == 0 &&
            used + strspn(name + used, filler) >= length)
            return stems;
    }
    return NULL;
}

static void classify_x87(struct arithmetic *a, const char *name) {
    name += name[1] == 'i' ? 2 : 1;
    const struct stem *stem = find_stem(x87_stems, name, strlen(name), "rp1");
    if (!stem)
        return;
    a->operations = stem->per_lane;
    a->kind = stem->kind;
    a->precision = PRECISION_EXTENDED;
}

static unsigned vector_bits(const ZydisDecodedInstruction *in) {
    return in->avx.vector_length ? in->avx.vector_length : 128;
}

static void classify_vector(struct arithmetic *a, const ZydisDecodedInstruction *in,
                            const char *name) {
    static const char precisions[] = "hsd";
    name += name[0] == 'v';
    size_t length = strlen(name);
    const char *precision = length > 2 ? strchr(precisions, name[length - 1]) : NULL;
    if (!precision || !strchr("ps", name[length - 2]))
        return;
    const struct stem *stem = find_stem(vector_stems, name, length - 2, "0123456789");
    if (!stem)
        return;
    unsigned order = (unsigned)(precision - precisions);
    bool is_complex = name[length - 3] == 'c'; /* even its scalar form has two halves */
    a->vector_bits = name[length - 2] == 'p' ? (uint16_t)vector_bits(in) : 0;
    unsigned lanes = a->vector_bits ? a->vector_bits / (16U << order) : 1U + is_complex;
    a->operations = (uint8_t)(lanes * stem->per_lane - stem->fewer * (a->vector_bits / 128U));
    a->kind = stem->kind;
    a->precision = strstr(name, "bf16") ? PRECISION_HALF : (uint8_t)(PRECISION_HALF + order);
    a->is_masked = in->avx.mask.reg > ZYDIS_REGISTER_K0;
}

static bool computes_on_integer_lanes(const char *name) {
    static const char *const starts[] = {"padd", "psub", "pmul", "pmadd", "pmin", "pmax",
                                         "pavg", "psad", "pabs", "pcmp",  "pdp"};
    name += name[0] == 'v';
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

struct arithmetic arithmetic_of(const uint8_t *bytes, size_t size) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &in)))
        return (struct arithmetic){0};
    const char *name = ZydisMnemonicGetString(in.mnemonic);
    struct arithmetic a = {.length = in.length,
                           .is_gather = strstr(name, "gather") != NULL,
                           .is_scatter = strstr(name, "scatter") != NULL};
    if (in.meta.category == ZYDIS_CATEGORY_X87_ALU)
        classify_x87(&a, name);
    else
        classify_vector(&a, &in, name);
    a.is_vector = a.vector_bits || computes_on_integer_lanes(name);
    return a;
}

const char *precision_name(enum precision precision) {
    static const char *const names[PRECISIONS] = {"", "half", "single", "double", "extended"};
    return names[precision];
}
