/* Nearly all of the cost is on one line of a function that is inlined. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void churn(unsigned turns) {
    for (unsigned i = 0; i < turns; i++)
        sink = sink * 31 + sink / 7 + i; /* hot */
}

__attribute__((noinline)) void work(unsigned turns) {
    churn(turns);
}

int main(void) {
    work(sink + 300000);
}
