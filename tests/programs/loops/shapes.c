/* Loops of many shapes, with known counts. A comment names each loop's line. */
#define APART __attribute__((noinline))

volatile int sink, ten = 10;
int numbers[100];

APART void leaf(int i) {
    sink += i;
}

APART void nest(int rows, int columns) {
    for (int i = 0; i < rows; i++) {      /* outer */
        for (int j = 0; j < columns; j++) /* inner */
            leaf(i ^ j);
        sink++;
    }
}

APART int search(int wanted, int count) {
    for (int i = 0; i < count; i++) /* search */
        if (numbers[i] == wanted)
            return i;
    return -1;
}

APART void drain(volatile int *left) {
    do
        sink++;
    while (--*left); /* at the start */
}

APART __attribute__((cold)) void complain(void) {
    sink--;
}

APART void with_cold_part(int count) {
    for (int i = 0; i < count; i++) { /* cold */
        if (numbers[i] % 10 == 3) {
            complain();
            sink += 3;
        }
        leaf(i);
    }
}

APART void descend(int depth) {         /* NOLINT(misc-no-recursion) */
    for (int i = 0; i < ten - 7; i++) { /* recursive */
        if (depth)
            descend(depth - 1);
        sink++;
    }
}

static inline __attribute__((always_inline)) void repeat(int count) {
    for (int i = 0; i < count; i++) /* inlined */
        leaf(i);
}

APART void twice(void) {
    repeat(ten);
    repeat(3 * ten);
}

APART void clear(void) {
#ifdef __x86_64__
    static char bytes[100];
    void *to = bytes;
    unsigned long count = sizeof bytes;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
#endif
}

int main(void) {
    for (int i = 0; i < 100; i++)
        numbers[i] = i;
    for (int round = 0; round < ten / 2; round++) { /* rounds */
        nest(2 * ten, 3 * ten);
        sink += search(49, 10 * ten);
        volatile int left = ten;
        drain(&left);
        with_cold_part(10 * ten);
    }
    descend(4);
    twice();
    clear();
}
