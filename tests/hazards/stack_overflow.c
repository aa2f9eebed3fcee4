// hazard: the stack really overflows; the handler runs on a sigaltstack and leaves by siglongjmp
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: worker overflow 5
// calls: handler leaf 5
// calls: finish spin 1
// inclusive: finish spin 202
#include "hazard.h"

static sigjmp_buf escape;
static char *alternate;
enum { ALTERNATE_SIZE = 1 << 16 };

void overflow(void);
#ifdef __x86_64__
__asm__(R"(
FN overflow
    push %rax
    call overflow
    ud2
END overflow
)");
#else
__asm__(R"(
FN overflow
    str x30, [sp, -16]!
    bl overflow
    udf 0
END overflow
)");
#endif

KEEP void handler(int signal, siginfo_t *info, void *context) {
    stack_t stack;
    CHECK((char *)&stack > alternate && (char *)&stack < alternate + ALTERNATE_SIZE);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate &&
          stack.ss_flags == SS_ONSTACK);
    siglongjmp(escape, leaf(0));
}

KEEP void *worker(void *unused) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = ALTERNATE_SIZE}, NULL) == 0);
    for (volatile int i = 0; i < 5; i++)
        if (sigsetjmp(escape, 1) == 0)
            overflow();
    return NULL;
}

KEEP void finish(void) {
    CHECK(spin(100) == 100);
}

int main(void) {
    alternate = (char *)map_pages(ALTERNATE_SIZE / PAGE, PROT_READ | PROT_WRITE);
    on_signal(SIGSEGV, handler, SA_ONSTACK);
    run_threads(1, worker);
    finish();
}
