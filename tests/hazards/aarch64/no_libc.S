// hazard: no libc and no loader: the entry state is the kernel's, and counting starts at the first instruction
// build: gcc -g -nostdlib -static -Wl,-e,entry {src} -o {exe}
// exit: 5
// calls: entry step 1000
// inclusive: entry step 2000
// self: entry 3044
    .text
    .globl entry
    .type entry, @function
entry:                          // 39 instructions check the entry state
    .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    orr x0, x0, x\n
    .endr
    mrs x1, tpidr_el0
    orr x0, x0, x1
    mov x1, sp
    and x1, x1, 15
    orr x0, x0, x1
    ldr x1, [sp]                // argc
    sub x1, x1, 1
    orr x0, x0, x1
    cbnz x0, 2f
    mov x19, 1000               // 1 + 1000 * 3
1:  bl step
    subs x19, x19, 1
    b.ne 1b
    cmp x0, 3000                // 4 more
    b.ne 2f
    mov x0, 5
    bl quit
2:  mov x0, 99
    bl quit
    .size entry, . - entry

    .type quit, @function
quit:
    mov x8, 94
    svc 0
    .size quit, . - quit

    .type step, @function
step:
    add x0, x0, 3
    ret
    .size step, . - step

    .section .note.GNU-stack, "", @progbits
