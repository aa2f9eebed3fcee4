/* Each argument chooses one way to be slow, or not to be. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { COUNT = 1000, ROUNDS = 1000 };
double xs[COUNT], ys[COUNT];
char text[4 * COUNT];
int keys[COUNT];
volatile int sink, three = 3;

APART void scale(double factor) {
    for (int i = 0; i < COUNT; i++) /* scale */
        ys[i] += factor * xs[i];
}

APART void mix(int turns) {
    for (int round = 0; round < COUNT; round++)
        for (int i = 0; i < turns; i++) /* mix */
            sink += sink * i ^ round;
}

APART void add(double *restrict to, const double *restrict from, int count) {
    for (int i = 0; i < count; i++)
        to[i] += from[i] * from[i] * from[i] + 1;
}

APART void count_letters(void) {
    for (size_t i = 0; i < strlen(text); i++) /* strlen */
        sink += text[i]++ == 'a';
}

APART void spill(void) {
    volatile int sum = 0;
    for (volatile int i = 0; i < COUNT; i++)
        sum += i;
    sink = sum;
}

static int compare_slowly(const void *left, const void *right) {
    for (int i = 0; i < 100; i++)
        sink++;
    return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv) {
    char choice = argv[argc - 1][0];
    memset(text, 'a', sizeof text - 1);
    if (choice == 'l')
        count_letters();
    for (int round = 0; round < (choice == 'b' ? 10 : ROUNDS); round++) {
        if (choice == 'f' || choice == 'b')
            scale(three);
        else if (choice == 's')
            mix(three);
        else if (choice == 'w')
            for (int i = 0; i < COUNT; i++)
                add(ys, xs, 2 * three);
        else if (choice == 'v')
            spill();
        else if (choice == 'c')
            qsort(keys, 8, sizeof *keys, compare_slowly);
    }
}
