// hazard: two segments of code start in one page of the file, and lie far apart in memory
// build: gcc -O2 -g {src} -o {exe} -Wl,--section-start=.one=0x2000000,--section-start=.two=0x3000800
// calls: main in_one 100
// calls: main in_two 200
// calls: in_two leaf 200
#include "hazard.h"

__attribute__((section(".one"))) KEEP long in_one(long x) {
    return x + 1;
}

__attribute__((section(".two"))) KEEP long in_two(long x) {
    return leaf(x) + 1;
}

int main(void) {
    for (long i = 0; i < 100; i++)
        CHECK(in_two(in_two(in_one(i))) == i + 5);
}
