#include "engine/arch/arm64/mix.h"

#include "cpu/a64/arithmetic.h"
#include "engine/arch/arm64/isa/decode.h"
#include "engine/arch/arm64/vectors.h"
#include "engine/runtime/channel.h"

#include <sys/prctl.h>

enum mix_gap { GAP_MATRICES, GAP_COPIES, GAP_VECTOR_LENGTH, GAPS };

/* A bit for each. An instruction is weighed while its record is open, when no other can be sent. */
static unsigned gaps_met, gaps_told;

/* Also smstart and its kin, after which vectors may have another length. */
static bool is_of_sme(const struct instruction *in) {
    return (in->word & 0x9e000000) == 0x80000000 ||
           (in->operation == OPERATION_SCALABLE && in->word >> 24 == 0xd5);
}

void mix_weigh(const struct instruction *in, uint16_t weights[EVENT_KINDS]) {
    struct a64_sizes sizes = vectors_sizes(in);
    struct arithmetic work = a64_arithmetic_of(in->word, sizes.vector);
    struct a64_access access = a64_access_of(in->word, sizes);
    weights[EVENT_FLOPS] = work.operations;
    weights[EVENT_VECTOR_FLOPS] = work.vector_bits ? work.operations : 0;
    weights[EVENT_BYTES_READ] = access.reads ? access.size : 0;
    weights[EVENT_BYTES_WRITTEN] = access.writes ? access.size : 0;
    gaps_met |= is_of_sme(in) << GAP_MATRICES;
    gaps_met |= (access.kind == A64_ACCESS_OPEN_ENDED) << GAP_COPIES;
}

void mix_warn(const struct registers *registers) {
    static const char *const sentences[GAPS] = {
        [GAP_MATRICES] =
            "The program has instructions of SME, whose operations and bytes are not "
            "counted. Those of SVE in its streaming mode may be counted with the wrong length.",
        [GAP_COPIES] = "The program has the instructions that copy and fill memory (MOPS), whose "
                       "bytes are not counted.",
        [GAP_VECTOR_LENGTH] = "The program changed the length of its vectors, so the operations "
                              "and bytes of SVE may be counted with the wrong length.",
    };
    bool sets_length = arch_syscall_number(registers) == SYS_prctl &&
                       arch_syscall_argument(registers, 0) == PR_SVE_SET_VL;
    gaps_met |= sets_length << GAP_VECTOR_LENGTH;
    for (unsigned gap = 0; gap < GAPS; gap++)
        if ((gaps_met & ~gaps_told) >> gap & 1)
            channel_warn(sentences[gap]);
    gaps_told = gaps_met;
}
