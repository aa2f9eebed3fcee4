// hazard: loads relative to the program counter, of every size, see data that changes, and fault in place
// build: gcc -O2 -g {src} -o {exe}
// self: literals 1500
// self: farthest 400
// calls: on_fault leaf 10
#include "../hazard.h"

_Alignas(16) uint64_t cell[2];
void literals(uint64_t out[8]);
long farthest(void);
__asm__(R"(
FN literals
    ldr w1, cell
    ldr x2, cell
    ldrsw x3, cell + 4
    ldr x4, cell + 8
    ldr xzr, cell
    prfm pldl1keep, cell
    ldr s0, cell
    ldr d1, cell
    ldr q31, cell
    stp x1, x2, [x0]
    stp x3, x4, [x0, 16]
    stp d0, d1, [x0, 32]
    str q31, [x0, 48]
    prfm pstl2strm, . - (1 << 20)
    ret
END literals

// In a section of its own, which comes first: the data must stay within reach of `literals`.
.pushsection .text.unlikely, "ax"
1:  .quad 40
    .skip (1 << 20) - 8
.globl farthest
.type farthest, @function
farthest:
    ldr x0, 1b
    ldr x1, 2f
    add x0, x0, x1
    ret
.size farthest, . - farthest
    .skip (1 << 20) - 16
2:  .quad 2
.popsection
)");

static uint32_t *code;

static void on_fault(int number, siginfo_t *info, void *context) {
    CHECK(info->si_addr == (char *)code + PAGE && PROGRAM_COUNTER(context) == (uintptr_t)code);
    CHECK(((ucontext_t *)context)->uc_mcontext.regs[0] == 77);
    CHECK(mprotect(info->si_addr, leaf(PAGE - 1), PROT_READ | PROT_WRITE) == 0);
}

// Generated code has its literals beside it, and they change with no cache maintenance.
static void check_generated(void) {
    code = (uint32_t *)map_pages(2, PROT_READ | PROT_WRITE | PROT_EXEC);
    volatile uint32_t *near = code + 4, *next_page = code + PAGE / 4;
    code[0] = 0x18000000 | PAGE / 4 << 5; // ldr w0, next_page
    code[1] = 0x18000001 | 3 << 5;        // ldr w1, near
    code[2] = 0x0b010000;                 // add w0, w0, w1
    code[3] = RET;
    publish_code(code, 16);
    on_signal(SIGSEGV, on_fault, 0);
    for (int i = 0; i < 100; i++) {
        *near = i;
        *next_page = 1000 * i;
        if (i % 10 == 9)
            CHECK(mprotect((void *)next_page, PAGE, PROT_NONE) == 0);
        CHECK(((int (*)(int))code)(77) == 1001 * i);
    }
}

int main(void) {
    for (uint64_t i = 1; i <= 100; i++) {
        uint64_t a = cell[0] = 0x9e3779b97f4a7c15 * i, b = cell[1] = ~a, out[8];
        uint64_t expected[] = {(uint32_t)a, a, (int64_t)a >> 32, b, (uint32_t)a, a, a, b};
        literals(out);
        CHECK(memcmp(out, expected, sizeof out) == 0 && farthest() == 42);
    }
    check_generated();
}
