/* The only instructions of the engine's that touch vector registers; see vectors.h. */
#include "engine/arch/arm64/assembly.h"

    .arch armv8.2-a+sve

#define ZERO_TO_15 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ZERO_TO_31 ZERO_TO_15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro SIMD_REGISTERS operation
    .irp n, ZERO_TO_31
    \operation q\n, [x0, 16 * \n]
    .endr
.endm
.macro VECTORS operation
    .irp n, ZERO_TO_31
    \operation z\n, [x0, \n, mul vl]
    .endr
.endm
.macro PREDICATES operation
    .irp n, ZERO_TO_15
    \operation p\n, [x2, \n, mul vl]
    .endr
.endm
/* The predicates follow the vectors, and the first-fault register follows them. */
.macro FIND_PREDICATES
    addvl x2, x0, 16
    addvl x2, x2, 16
.endm

FUNCTION(simd_save)
    mrs x1, fpsr
    mrs x2, fpcr
    stp w1, w2, [x0], 8
    SIMD_REGISTERS str
    ret
END(simd_save)

FUNCTION(simd_restore)
    ldp w1, w2, [x0], 8
    msr fpsr, x1
    msr fpcr, x2
    SIMD_REGISTERS ldr
    ret
END(simd_restore)

FUNCTION(scalable_store)
    FIND_PREDICATES
    VECTORS str
    PREDICATES str
    tbz w1, 0, 1f
    rdffr p0.b
    str p0, [x2, 16, mul vl]
    ldr p0, [x2]
1:  rdvl x0, 1
    ret
END(scalable_store)

FUNCTION(scalable_load)
    FIND_PREDICATES
    tbz w1, 0, 1f
    ldr p0, [x2, 16, mul vl]
    wrffr p0.b
1:  VECTORS ldr
    PREDICATES ldr
    ret
END(scalable_load)
