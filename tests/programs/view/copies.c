/* A function is inlined twice, and one copy does nine times the work of the other. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void churn(unsigned turns) {
    for (unsigned i = 0; i < turns; i++)
        sink = sink * 31 + sink / 7 + i;
}

int main(void) {
    volatile unsigned few = 30000, many = 270000;
    churn(few);
    churn(many);
}
