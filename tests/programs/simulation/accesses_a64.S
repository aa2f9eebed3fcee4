/* One function for each way of touching memory. test_a64_simulation.py reasons out their counts. */
#include "cases.inc"
    .arch armv8.2-a+sve

CASE reads_lines
    mov x1, 100
1:  ldr x2, [x0, 56]
    ldr x2, [x0], 64
    subs x1, x1, 1
    b.ne 1b
END reads_lines

CASE straddles
    ldur x1, [x0, 60]   /* two lines, one miss */
    ldr x1, [x0, 64]
    ldur x1, [x0, 124]  /* one old line, one new */
    stur q0, [x0, 250]
    ldr x1, [x0, 256]
END straddles

CASE pairs
    ldp x1, x2, [x0, 56]
    ldrb w1, [x0, 64]
    stp q0, q1, [x0, 240]!
    ldrb w1, [x0, 16]
    ldpsw x1, x0, [x0, 252] /* it overwrites its base */
END pairs

/* Each second load finds the line of the first. */
CASE indexes
    add x2, x0, 2048
    mov w1, -128
    ldr x3, [x2, w1, sxtw 3]
    ldr x3, [x0, 1024]
    mov x1, 0x4000000040
    ldr q0, [x0, w1, uxtw 4]
    ldr x3, [x0, 1024]
    mov x1, 320
    ldrh w3, [x0, x1, lsl 1]
    ldr x3, [x0, 640]
END indexes

CASE ignores_tags
    ldr x1, [x0]
    orr x0, x0, 0x0f00000000000000
    ldr x1, [x0]
END ignores_tags

CASE structures
    add x0, x0, 8
    ld4 {v0.4s-v3.4s}, [x0], 64
    ld1r {v0.8b}, [x0]
    add x0, x0, 54
    st3 {v0.b-v2.b}[3], [x0]
    ldrb w1, [x0, 2]
END structures

CASE loads_literal
    ldr x1, 1f
    adr x1, 1f
    ldr x1, [x1]
END loads_literal
    .balign 64
1:  .quad 0

CASE only_hints
    prfm pldl1keep, [x0]
    dc civac, x0
    ldr x1, [x0]
END only_hints

/* A block has 64 bytes or more. */
CASE zeroes_block
    add x1, x0, 63
    dc zva, x1
    ldr x1, [x0]
END zeroes_block

CASE atomics
    ldadd x1, x2, [x0]
    add x0, x0, 64
    casal w1, w2, [x0]
    add x0, x0, 64
    ldar x1, [x0]
END atomics

CASE exclusive_pairs
    mov x3, 100
1:  ldaxr x16, [x0]
    cbnz x16, 2f
    stlxr w17, x3, [x0]
    cbnz w17, 1b
    add x0, x0, 64
    subs x3, x3, 1
    b.ne 1b
2:
END exclusive_pairs

CASE uses_the_engines_registers
    mov x2, x18
    .irp n, 13, 14, 15, 16, 17, 18
    add x\n, x0, 64 * \n
    .endr
    .irp n, 13, 14, 15, 16, 17, 18
    str x\n, [x\n]
    cbz x\n, 1f
    .endr
    sub x17, x17, x0
    ldr x16, [x0, x17]
    ldr x18, [x16]
1:  mov x18, x2
END uses_the_engines_registers

CASE keeps_flags
    cmp x0, x0
    ldr x1, [x0]
    b.ne 1f
    str x1, [x0, 64]
    b.ne 1f
    str x1, [x0, 128]
1:
END keeps_flags

CASE fetches_lines
    .rept 16 * 16 - 1
    nop
    .endr
END fetches_lines

#ifdef WITH_SVE
/* These hold for any length of vectors. */
CASE predicated
    ptrue p1.d, vl1
    add x1, x0, 56
    ld1d z0.d, p1/z, [x1]       /* its other lanes would reach the next line */
    ldr x2, [x0, 64]
    ptrue p2.d, vl2
    eor p3.b, p2/z, p2.b, p1.b  /* only the second lane */
    add x1, x0, 255
    st1b z0.d, p3, [x1]
    ldr x2, [x0, 256]
    ldr x2, [x0, 248]
    pfalse p4.b
    mov x3, 1024
    ld1b z0.b, p4/z, [x0, x3]
END predicated

CASE offsets_in_vectors
    ptrue p1.b, vl8
    ld1b z0.b, p1/z, [x0, 4, mul vl]
    addvl x1, x0, 4
    ldr x2, [x1]
    str z0, [x0, 64, mul vl]
    addvl x1, x1, 30
    addvl x1, x1, 30
    ldr x2, [x1]
END offsets_in_vectors

CASE gathers
    ptrue p1.s, vl3
    index z0.s, 0, 8
    add x1, x0, 4096
    ld1w z0.s, p1/z, [x1, z0.s, uxtw 2] /* 0, 32 and 64; it overwrites its index */
    index z0.s, -1, -16
    st1w z1.s, p1, [x1, z0.s, sxtw 2]   /* -4, -68 and -132 */
    ldur x2, [x1, -136]
    ptrue p1.d, vl2
    mov x2, 128
    index z2.d, x0, x2
    ld1d z2.d, p1/z, [z2.d, 64]
    ldr x2, [x0, 192]
END gathers
#endif

    .section .data.rel.ro
    .quad 0
