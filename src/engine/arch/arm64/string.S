/* The few C library functions that the engine and its compiler call. */
#include "engine/arch/arm64/assembly.h"

/* Copies x2 bytes upwards, from x1 to x3. */
.macro COPY
    b 2f
1:  ldp x4, x5, [x1], 16
    stp x4, x5, [x3], 16
2:  subs x2, x2, 16
    b.hs 1b
    adds x2, x2, 16
    b.eq 4f
3:  ldrb w4, [x1], 1
    strb w4, [x3], 1
    subs x2, x2, 1
    b.ne 3b
4:
.endm

FUNCTION(memmove)
    sub x3, x0, x1
    cmp x3, x2
    b.hs memcpy
1:  subs x2, x2, 1
    ldrb w4, [x1, x2]
    strb w4, [x0, x2]
    b.ne 1b
    ret
END(memmove)

FUNCTION(memcpy)
    mov x3, x0
    COPY
    ret
END(memcpy)

FUNCTION(memset)
    mov x3, x0
    and x1, x1, 0xff
    mov x4, 0x0101010101010101
    mul x1, x1, x4
    b 2f
1:  stp x1, x1, [x3], 16
2:  subs x2, x2, 16
    b.hs 1b
    adds x2, x2, 16
    b.eq 4f
3:  strb w1, [x3], 1
    subs x2, x2, 1
    b.ne 3b
4:  ret
END(memset)

FUNCTION(strcmp)
1:  ldrb w2, [x0], 1
    ldrb w3, [x1], 1
    subs w4, w2, w3
    ccmp w2, 0, 4, eq
    b.ne 1b
    mov w0, w4
    ret
END(strcmp)

FUNCTION(memcmp)
LABEL(bcmp)
    mov w4, 0
1:  cbz x2, 2f
    sub x2, x2, 1
    ldrb w3, [x0], 1
    ldrb w4, [x1], 1
    subs w4, w3, w4
    b.eq 1b
2:  mov w0, w4
    ret
END(memcmp)

FUNCTION(strlen)
    add x1, x0, 1
1:  ldrb w2, [x0], 1
    cbnz w2, 1b
    sub x0, x0, x1
    ret
END(strlen)

/* The compiler's own would use a vector register. */
FUNCTION(__popcountdi2)
    mov x1, x0
    mov x0, 0
1:  cbz x1, 2f
    sub x2, x1, 1
    and x1, x1, x2
    add x0, x0, 1
    b 1b
2:  ret
END(__popcountdi2)

/* A fault from guest_copy_access on continues at guest_copy_failed. */
FUNCTION(guest_copy)
    mov x3, x0
LABEL(guest_copy_access)
    COPY
    mov w0, 1
    ret
LABEL(guest_copy_failed)
    mov w0, 0
    ret
END(guest_copy)
