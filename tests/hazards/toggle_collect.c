// hazard: --toggle-collect counts one function and its callees only, also when it recurses
// build: gcc -O1 -g {src} -o {exe}
// options: --toggle-collect=measured
// exit: 0
// absent: outside
// absent: main
// calls: measured spin 30
// self: spin 660
// inclusive: measured spin 660
#include "hazard.h"

KEEP void outside(void) {
    CHECK(spin(1000) == 1000);
}

KEEP void measured(int depth) {
    if (depth > 0)
        measured(depth - 1);
    CHECK(spin(10) == 10);
}

int main(void) {
    for (int i = 0; i < 10; i++) {
        outside();
        measured(2);
    }
    outside();
}
