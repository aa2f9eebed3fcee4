/* Loops of which compilers make several copies. */
float xs[2000], ys[2000];
volatile int length = 1003;

__attribute__((noinline)) void axpy(int n, float a) {
    for (int i = 0; i < n; i++) /* axpy */
        ys[i] += a * xs[i];
}

__attribute__((noinline)) void multiply(int n, const float *a, const float *b, float *restrict c) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) /* multiply */
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(void) {
    multiply(length / 25, xs, xs, ys);
    for (int round = 0; round < 100; round++)
        axpy(length, 2);
}
