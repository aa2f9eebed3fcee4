/* The smallest library with an inlined call, a line table and unwinding rules. */
int step(int value);
int sum(int count);

static int twice(int value) {
    return step(step(value));
}

int sum(int count) {
    int total = 0;
    while (count--)
        total += twice(count);
    return total;
}
