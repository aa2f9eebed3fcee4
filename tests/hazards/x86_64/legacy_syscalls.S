// hazard: a 64-bit program writes and exits through int 0x80, as old tutorials teach
// build: gcc -g -nostdlib -static -Wl,-e,entry {src} -o {exe}
// exit: 3
// self: entry 8
    .globl entry
    .type entry, @function
entry:
    mov $4, %eax
    mov $1, %ebx
    mov $text, %ecx
    mov $3, %edx
    int $0x80
    mov %eax, %ebx
    mov $1, %eax
    int $0x80
    .size entry, . - entry

text: .ascii "hi\n"
    .section .note.GNU-stack, "", @progbits
