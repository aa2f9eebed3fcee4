// hazard: longjmp abandons many frames; later calls belong to the function it lands in
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: main attempt 500
// calls: attempt dive 500
// calls: dive dive 10000
// calls: attempt leaf 500
// calls: dive leaf 0
#include "hazard.h"

static jmp_buf landing;

KEEP void dive(int depth) {
    if (depth == 0)
        longjmp(landing, 7);
    dive(depth - 1);
    leaf(0);
}

KEEP long attempt(void) {
    switch (setjmp(landing)) {
    case 0:
        dive(20);
        return -1;
    case 7:
        return leaf(7);
    default:
        return -2;
    }
}

int main(void) {
    for (int i = 0; i < 500; i++)
        CHECK(attempt() == 8);
}
