/* The other half of parser.c. */
#include "parser.h"

static volatile int sink;

void tick(int n) {
    for (int i = 0; i < n; i++)
        sink += i;
}

static int is_odd(int n) {
    tick(2);
    return n > 0 && is_even(n - 1);
}

int is_even(int n) {
    return n <= 0 || is_odd(n - 1);
}

static int number(int n) {
    return n ? number(n - 1) + 1 : 0;
}

void _report(void) {
    tick(is_even(number(9)));
}

int main(void) {
    for (int i = 0; i < 20; i++)
        sink += (int)evaluate(i % 3 ? "1+2*(3+-4)" : "((7*8)+9)*--2");
    _report();
    return 0;
}
