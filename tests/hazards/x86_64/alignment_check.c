// hazard: generated code turns alignment checks on, as Java does to tell one CPU from another
// build: gcc -O1 -g {src} -o {exe}
// calls: main leaf 100
// calls: on_misaligned spin 1
#include "../hazard.h"

extern const unsigned char probe[], probe_end[];
__asm__(R"(
FN probe
    pushf
    mov %rdi, (%rsp)
    popf
    jmp 1f
    ud2
1:  mov (%rsi), %eax
    push $2
    popf
    ret
probe_end:
END probe
)");

enum { FLAG_ALIGNMENT = 0x40000 };
static int numbers[2] = {5, 5};

void on_misaligned(int number, siginfo_t *info, void *context);
__asm__(R"(
FN on_misaligned
    movq $2, 176(%rdx)          # the flags in the context
    mov $1, %edi
    call spin
    ret
END on_misaligned
)");

int main(void) {
    unsigned char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC) + 1;
    int (*load)(long flags, const void *from) = memcpy(code, probe, probe_end - probe);
    for (long turn = 0; turn < 100; turn = leaf(turn))
        CHECK(load(turn % 2 * FLAG_ALIGNMENT, numbers) == 5);
    on_signal(SIGBUS, on_misaligned, 0);
    CHECK(load(FLAG_ALIGNMENT, (char *)numbers + 3) == 5 << 8);
}
