// Numerics as the compiler vectorises them for this CPU: a matrix product and n-body forces.
#include <math.h>
#include <stdio.h>

enum { ORDER = 256, BODIES = 2048, ROUNDS = 250 };

static float a[ORDER][ORDER], b[ORDER][ORDER], product[ORDER][ORDER];
static float x[BODIES], y[BODIES], pull[BODIES];

__attribute__((noinline)) void multiply(void) {
    for (int i = 0; i < ORDER; i++)
        for (int k = 0; k < ORDER; k++)
            for (int j = 0; j < ORDER; j++)
                product[i][j] += a[i][k] * b[k][j];
}

__attribute__((noinline)) float force_on(int body) {
    float sum = 0;
    for (int i = 0; i < BODIES; i++) {
        float dx = x[i] - x[body], dy = y[i] - y[body], square = dx * dx + dy * dy + 0.01F;
        sum += dx / (square * sqrtf(square));
    }
    return sum;
}

int main(void) {
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++)
            a[i][j] = (float)((i + j) % 7), b[i][j] = (float)((i * j) % 5);
    for (int i = 0; i < BODIES; i++)
        x[i] = (float)(i % 61), y[i] = (float)(i % 53);
    for (int round = 0; round < ROUNDS; round++) {
        multiply();
        for (int i = 0; i < BODIES; i++)
            pull[i] += force_on(i);
    }
    printf("%.3g %.3g\n", product[9][9], pull[0]);
}
