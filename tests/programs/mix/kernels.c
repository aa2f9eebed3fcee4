/* A matrix product, a stencil and an FFT in the type REAL. kernels.f90 has the same. */
#include <math.h>
#include <stdio.h>

#ifndef REAL
#define REAL double
#endif
#define KERNEL __attribute__((noipa))
enum { N = 64, POINTS = 256 };

static REAL a[N][N], b[N][N], c[N][N], field[N + 2][N + 2], next[N + 2][N + 2];
static REAL re[POINTS], im[POINTS], cosines[POINTS], sines[POINTS];

KERNEL static void product(void) {
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL static void stencil(void) {
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            next[i][j] = (REAL)0.25 *
                         (field[i - 1][j] + field[i + 1][j] + field[i][j - 1] + field[i][j + 1]);
}

KERNEL static void butterflies(int half, REAL *restrict re0, REAL *restrict im0, REAL *restrict re1,
                               REAL *restrict im1) {
    for (int j = 0; j < half; j++) {
        REAL dr = re0[j] - re1[j], di = im0[j] - im1[j];
        re0[j] += re1[j];
        im0[j] += im1[j];
        re1[j] = dr * cosines[half + j] - di * sines[half + j];
        im1[j] = dr * sines[half + j] + di * cosines[half + j];
    }
}

/* By decimation in frequency, so the result is in bit-reversed order. */
KERNEL static void fft(int size, REAL *x, REAL *y) { /* NOLINT(misc-no-recursion) */
    int half = size / 2;
    if (!half)
        return;
    butterflies(half, x, y, x + half, y + half);
    fft(half, x, y);
    fft(half, x + half, y + half);
}

int main(void) {
    for (int half = 1; half < POINTS; half *= 2) {
        for (int j = 0; j < half; j++) {
            cosines[half + j] = (REAL)cos(M_PI * j / half);
            sines[half + j] = (REAL)-sin(M_PI * j / half);
        }
    }
    a[0][0] = b[0][0] = 2;
    field[1][2] = 4;
    for (int i = 0; i < POINTS; i++)
        re[i] = i % 2 ? -1 : 1;
    product();
    stencil();
    fft(POINTS, re, im);
    printf("%.0f %.0f %.0f\n", (double)c[0][0], (double)next[1][1], (double)re[1]);
}
