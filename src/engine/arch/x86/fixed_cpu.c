#include "engine/arch/x86/fixed_cpu.h"

#include <cpuid.h>
#include <elf.h>

#define EXTENDED 0x80000000U

enum {
    ANY = UINT8_MAX,
    V2 = 1 << CPU_X86_64_V2,
    V3 = 1 << CPU_X86_64_V3,
    NEHALEM = 0x106a5,
    HASWELL = 0x306c3,
    ONE_CORE = 0x10800, /* and clflush works on 64 bytes */
    /* All that every x86-64 has, from the x87 to SSE2. */
    BASIC_EDX = 0x078bfbff,
    V2_ECX = bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT,
    V3_ECX = V2_ECX | bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C,
    /* Quick rep movsb is a hint that any CPU can honour, and Callgrind's gives it too. */
    V3_EBX = bit_BMI | bit_AVX2 | bit_BMI2 | 1 << 9,
    LONG_MODE_EDX = 1 << 11 | 1 << 20 | 1 << 29, /* syscall, no-execute, 64 bits */
    SSE_STATE = 3,
    AVX_STATE = 7,
    AVX_STATE_OFFSET = 576,
    AVX_STATE_SIZE = 256,
    /* Signal frames still hold the real CPU's state. This is enough for AMX's. */
    SIGNAL_STACK_NEED = 12 * KIB,
    DATA_CACHE = 1,
    CODE_CACHE = 2,
    UNIFIED_CACHE = 3,
};

#define CACHE(type, level, size, ways)                                                             \
    { (type) | (level) << 5 | 1 << 8, ((ways)-1U) << 22 | 63, (size) / (ways) / 64 - 1, 0 }

/* Whatever is not here is zero. */
static const struct {
    uint32_t leaf;
    uint8_t subleaf, levels;
    uint32_t registers[4];
} leaves[] = {
    {0, ANY, V2 | V3, {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
    {1, ANY, V2, {NEHALEM, ONE_CORE, V2_ECX, BASIC_EDX}},
    {1, ANY, V3, {HASWELL, ONE_CORE, V3_ECX, BASIC_EDX}},
    {2, ANY, V2 | V3, {0xff01}}, /* "see leaf 4" */
    {4, 0, V2 | V3, CACHE(DATA_CACHE, 1, 32 * KIB, 8)},
    {4, 1, V2 | V3, CACHE(CODE_CACHE, 1, 32 * KIB, 8)},
    {4, 2, V2 | V3, CACHE(UNIFIED_CACHE, 2, 256 * KIB, 8)},
    {4, 3, V2 | V3, CACHE(UNIFIED_CACHE, 3, 8 * MIB, 16)},
    {7, 0, V3, {0, V3_EBX}},
    {0xd, 0, V3, {AVX_STATE, AVX_STATE_OFFSET + AVX_STATE_SIZE, AVX_STATE_OFFSET + AVX_STATE_SIZE}},
    {0xd, 2, V3, {AVX_STATE_SIZE, AVX_STATE_OFFSET}},
    {EXTENDED, ANY, V2 | V3, {EXTENDED + 8}},
    {EXTENDED + 1, ANY, V2, {0, 0, bit_LAHF_LM, LONG_MODE_EDX}},
    {EXTENDED + 1, ANY, V3, {0, 0, bit_LAHF_LM | bit_LZCNT, LONG_MODE_EDX}},
    {EXTENDED + 6, ANY, V2 | V3, {0, 0, 256 << 16 | 6 << 12 | 64}}, /* the second level again */
    {EXTENDED + 8, ANY, V2 | V3, {48 << 8 | 40}},                   /* bits in an address */
};

static const char brands[][48] = {
    [CPU_X86_64_V2] = "arcprof x86-64-v2", [CPU_X86_64_V3] = "arcprof x86-64-v3"};

void fixed_cpu_identify(uint32_t leaf, uint32_t subleaf, uint32_t registers[4]) {
    enum { SIZE = 4 * sizeof *registers };
    enum cpu_level level = engine.config.cpu_level;
    memset(registers, 0, SIZE);
    if (leaf >= EXTENDED + 2 && leaf <= EXTENDED + 4)
        memcpy(registers, &brands[level][(size_t)(leaf - EXTENDED - 2) * SIZE], SIZE);
    for (size_t i = 0; i < COUNT_OF(leaves); i++)
        if (leaves[i].leaf == leaf && (leaves[i].levels >> level & 1) &&
            (leaves[i].subleaf == ANY || leaves[i].subleaf == subleaf))
            memcpy(registers, leaves[i].registers, SIZE);
}

uint32_t fixed_cpu_state_mask(void) {
    return engine.config.cpu_level == CPU_X86_64_V3 ? AVX_STATE : SSE_STATE;
}

void fixed_cpu_answer_xgetbv(uint64_t gpr[16]) {
    gpr[RAX] = fixed_cpu_state_mask();
    gpr[RDX] = 0;
}

bool fixed_cpu_narrows(const struct instruction *in) {
    unsigned extension = in->reg & 7;
    if (engine.config.cpu_level != CPU_X86_64_V3 || in->encoding != ENCODING_LEGACY ||
        in->map != 1 || !in->has_memory || in->has_66 || in->repeat)
        return false;
    return in->opcode == 0xae ? extension >= 4 && extension <= 6
                              : in->opcode == 0xc7 && extension == 4;
}

uint64_t fixed_cpu_auxiliary(uint64_t type, uint64_t value) {
    enum { AT_SIGNAL_STACK_NEED = 51 }; /* AT_MINSIGSTKSZ, which older headers lack */
    switch (type) {
    case AT_HWCAP:
        return BASIC_EDX;
    case AT_HWCAP2:
        return 0;
    case AT_SIGNAL_STACK_NEED:
        return MAX(value, SIGNAL_STACK_NEED);
    default:
        return value;
    }
}
