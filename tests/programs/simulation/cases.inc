/* The list that accesses_main.c runs. Each case starts on a line of its own, and its argument is
 * 64 KiB that nothing has touched. */
    .section .note.GNU-stack, "", @progbits
    .section .data.rel.ro, "aw"
    .globl cases
cases:

.macro CASE name
    .section .data.rel.ro
    .quad \name
    .text
    .balign 64
    .type \name, @function
\name:
.endm
.macro END name
    ret
    .size \name, . - \name
.endm
