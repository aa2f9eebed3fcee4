// hazard: hot trees of short calls are left early, by rare ways, odd returns, faults and timers
// build: gcc -O2 -g {src} -o {exe}
// options: --vex-iropt-register-updates=allregs-at-each-insn --px-file-backed=allregs-at-each-insn
// exit: 0
// calls: main outer 65536
// calls: outer middle 65536
// calls: middle inner 65536
// calls: inner spin 1024
// calls: outer pick 65536
// calls: pick leaf 59392
// calls: pick spin 2048
// calls: pick pop_jmp 2048
// calls: pick push_ret 2048
// calls: looper last 65536
// calls: last leaf 4096
// inclusive: middle inner 271360
// inclusive: outer middle 533504
// inclusive: outer pick 450560
// inclusive: main outer 1377280
// inclusive: looper last 212992
// inner costs 4, and 9 more one time in 64. Of 32 calls, pick costs 32 * 3 + 29 * 2 + 60 + 2 + 4.
// last costs 3, and 4 more one time in 16.
#include "../hazard.h"

void outer(long i, long *count), looper(long i);
__asm__(R"(
FN outer
    push %rbx
    mov %rdi, %rbx
    call middle
    mov %rbx, %rdi
    pop %rbx
    jmp pick
END outer

FN middle
    sub $8, %rsp
    call inner
    add $8, %rsp
    ret
END middle

FN inner
    incq (%rsi)
    test $63, %dil
    jz 1f
    ret
1:  mov $3, %edi
    jmp spin
END inner

FN pick
    and $31, %edi
    lea targets(%rip), %rax
    jmp *(%rax,%rdi,8)
END pick

FN pop_jmp
    pop %rcx
    jmp *%rcx
END pop_jmp

FN push_ret
    lea 1f(%rip), %rax
    push %rax
    ret
1:  ret
END push_ret

FN looper                       # too long to fold, so only its tail call is
    mov $60, %ecx
1:  dec %ecx
    jnz 1b
    jmp last
END looper

FN last
    test $15, %dil
    jz 1f
    ret
1:  lea leaf(%rip), %rax
    push %rax
    ret
END last

.pushsection .data
targets:
    .rept 29
    .quad leaf
    .endr
    .quad spin, pop_jmp, push_ret
.popsection
)");

static long *count;

static void unprotect(int signal, siginfo_t *info, void *context) {
    CHECK(info->si_addr == count && mprotect(count, PAGE, PROT_READ | PROT_WRITE) == 0);
}

static void tick(int signal, siginfo_t *info, void *context) {}

int main(void) {
    count = (long *)map_pages(1, PROT_READ | PROT_WRITE);
    on_signal(SIGSEGV, unprotect, 0);
    on_signal(SIGALRM, tick, 0);
    alarm_every(200);
    for (long i = 0; i < 65536; i++) {
        if (i % 1001 == 1000)
            CHECK(mprotect(count, PAGE, PROT_READ) == 0);
        outer(i, count);
        looper(i);
    }
    alarm_every(0);
    CHECK(*count == 65536);
}
