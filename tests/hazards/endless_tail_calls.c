// hazard: 100 million tail calls, none of which returns before the last, need no memory
// build: gcc -O2 -g {src} -o {exe}
// calls: ping pong 50000000
// calls: pong ping 49999999
// self: ping 50000000
// self: pong 100000001
// inclusive: main ping 150000001
// inclusive: ping pong 3750000075000000
// The k-th last call of pong lasts 3k instructions.
#include "hazard.h"

void ping(long rounds);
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

int main(void) {
    IN_CONSTANT_MEMORY(ping(50000000));
}
