/* Two cycles, a function that calls itself, statics, and code that never runs. */
#include "parser.h"

static const char *next;

long sum(void);

static inline __attribute__((always_inline)) int peek(void) {
    tick(1);
    return *next;
}

static long number(void) {
    long value = 0;
    while (peek() >= '0' && peek() <= '9')
        value = value * 10 + *next++ - '0';
    return value;
}

long factor(void) {
    if (peek() == '-') {
        next++;
        return -factor();
    }
    if (peek() != '(')
        return number();
    next++;
    long value = sum();
    next++;
    return value;
}

long product(void) {
    long value = factor();
    while (peek() == '*') {
        next++;
        value *= factor();
    }
    return value;
}

long sum(void) {
    long value = product();
    while (peek() == '+') {
        next++;
        value += product();
    }
    return value + is_even((int)(value % 7));
}

long evaluate(const char *text) {
    next = text;
    return sum();
}

void never_called(void) {
    tick(is_even(3));
}
