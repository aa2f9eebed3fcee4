// hazard: calls, jumps and returns to addresses with a tag in the top byte, which the CPU ignores
// build: gcc -O1 -g {src} -o {exe}
// calls: main leaf 100
// calls: main jump_to 100
// calls: jump_to leaf 100
// calls: main return_tagged 100
// self: leaf 400
// self: return_tagged 200
#include "../hazard.h"

long jump_to(long x, long (*function)(long)), return_tagged(long x);
__asm__(R"(
FN jump_to
    br x1
END jump_to

FN return_tagged
    orr x30, x30, 0x0f00000000000000
    ret
END return_tagged
)");

int main(void) {
    long sum = 0;
    for (unsigned long tag = 0; tag < 100; tag++) {
        long (*volatile tagged)(long) = (long (*)(long))((unsigned long)leaf | tag % 4 << 56);
        sum = return_tagged(jump_to(tagged(sum), tagged));
    }
    CHECK(sum == 200);
    return 0;
}
