// hazard: SME's streaming mode, its vectors and its matrix stay live through new code and signals
// build: gcc -O2 -g {src} -o {exe}
// needs: sme
// calls: streaming obstacles 20
// self: obstacles 8020
// Any system call ends that mode, so the engine's own must put it back.
#include "obstacles.h"
#include "storm.h"

enum { LONGEST = 256 };
static unsigned char before[3 * LONGEST], after[3 * LONGEST];

// Holds three vectors, in z0, z31 and a row of the matrix. Returns SVCR as it was meanwhile.
long streaming(const void *in, void *out), streaming_length(void);
__asm__(R"(
.arch armv9-a+sme
FN streaming
    stp x29, x30, [sp, -80]!
    stp d8, d9, [sp, 16]
    stp d10, d11, [sp, 32]
    stp d12, d13, [sp, 48]
    stp d14, d15, [sp, 64]
    smstart
    mov w13, 1
    ldr z0, [x0]
    ldr z31, [x0, 1, mul vl]
    ldr za[w13, 2], [x0, 2, mul vl]
    bl obstacles
    str z0, [x1]
    str z31, [x1, 1, mul vl]
    str za[w13, 2], [x1, 2, mul vl]
    mrs x0, svcr
    smstop
    ldp d8, d9, [sp, 16]
    ldp d10, d11, [sp, 32]
    ldp d12, d13, [sp, 48]
    ldp d14, d15, [sp, 64]
    ldp x29, x30, [sp], 80
    ret
END streaming

FN streaming_length
    .inst 0x04bf5820 // rdsvl x0, 1
    ret
END streaming_length
.arch armv8-a
)");

int main(void) {
    start_storm(NULL);
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < sizeof before; i++)
            before[i] = (unsigned char)lrand48();
        CHECK(streaming(before, after) == 3);
        CHECK(memcmp(before, after, 3 * streaming_length()) == 0);
    }
    stop_storm();
}
