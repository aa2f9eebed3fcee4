#include "engine/arch/x86/cpu_features.h"

#include "engine/arch/x86/fixed_cpu.h"
#include "engine/arch/x86/registers.h"

#include <cpuid.h>
#include <elf.h>

enum { EAX, EBX, ECX, EDX, HWCAP2_GS_BASE = 2, ANY_SUBLEAF = -1 };

struct cpu_features cpu_features;

/* Extensions whose instructions the decoder does not know. */
static const struct {
    uint32_t leaf;
    int subleaf, reg;
    uint32_t bits;
} hidden[] = {
    {7, 1, EDX, 1U << 19 | 1U << 21},                               /* AVX10, APX */
    {0x80000001, ANY_SUBLEAF, ECX, 1U << 11 | 1U << 15 | 1U << 21}, /* XOP, LWP, TBM */
    {0x80000001, ANY_SUBLEAF, EDX, 3U << 30},                       /* 3DNow! */
};

static void detect(void) {
    uint32_t r[4];
    __cpuid(0, r[EAX], r[EBX], r[ECX], r[EDX]);

    cpu_features.has_quick_loop = cpu_features.is_amd = r[EBX] == signature_AMD_ebx;
    if (r[EAX] >= 7) {
        __cpuid_count(7, 0, r[EAX], r[EBX], r[ECX], r[EDX]);
        cpu_features.has_rorx = r[EBX] & bit_BMI2;
        cpu_features.has_transactions = r[EBX] & bit_RTM;
    }
}

void arch_start(Elf64_auxv_t *auxiliary_vector) {
    detect();
    cpu_features.has_gs_base_instructions =
        *auxiliary_value(auxiliary_vector, AT_HWCAP2) & HWCAP2_GS_BASE;
    for (Elf64_auxv_t *entry = auxiliary_vector; cpu_is_fixed() && entry->a_type != AT_NULL;
         entry++)
        entry->a_un.a_val = fixed_cpu_auxiliary(entry->a_type, entry->a_un.a_val);
}

void cpu_features_answer(uint64_t gpr[16]) {
    uint32_t leaf = (uint32_t)gpr[RAX], subleaf = (uint32_t)gpr[RCX], r[4];
    if (cpu_is_fixed())
        fixed_cpu_identify(leaf, subleaf, r);
    else
        __cpuid_count(leaf, subleaf, r[EAX], r[EBX], r[ECX], r[EDX]);
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (hidden[i].leaf == leaf &&
            (hidden[i].subleaf == ANY_SUBLEAF || hidden[i].subleaf == (int)subleaf))
            r[hidden[i].reg] &= ~hidden[i].bits;
    gpr[RAX] = r[EAX];
    gpr[RBX] = r[EBX];
    gpr[RCX] = r[ECX];
    gpr[RDX] = r[EDX];
}
