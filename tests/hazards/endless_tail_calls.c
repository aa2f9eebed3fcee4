// hazard: 10 million tail calls, none of which returns before the last, need no memory
// build: gcc -O2 -g {src} -o {exe}
// calls: ping pong 5000000
// calls: pong ping 4999999
// self: ping 5000000
// self: pong 10000001
// inclusive: main ping 15000001
// inclusive: ping pong 37500007500000
// The k-th last call of pong lasts 3k instructions.
#include "hazard.h"

void ping(long rounds);
#ifdef __x86_64__
__asm__(R"(
FN ping
    jmp pong
END ping

FN pong
    dec %rdi
    jnz ping
    ret
END pong
)");
#else
__asm__(R"(
FN ping
    b pong
END ping

FN pong
    subs x0, x0, 1
    b.ne ping
    ret
END pong
)");
#endif

int main(void) {
    IN_CONSTANT_MEMORY(ping(5000000));
}
