/* A loop that compilers make into a vector body and a remainder. */
float xs[2000], ys[2000];
volatile int length = 1003;

__attribute__((noinline)) void axpy(int n, float a) {
    for (int i = 0; i < n; i++) /* axpy */
        ys[i] += a * xs[i];
}

int main(void) {
    for (int round = 0; round < 100; round++)
        axpy(length, 2);
}
