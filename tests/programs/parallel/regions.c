/* Regions, tasks and nesting. The tests find the directives by the words in their comments. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile double sink;
static int scale = 1;

APART void work(int turns) {
    double sum = 0;
    for (int i = 0; i < turns * scale; i++)
        sum += i * 0.5;
    sink = sum;
}

APART void shared_loop(int turns) {
#pragma omp parallel for schedule(static) /* shared */
    for (int i = 0; i < 40; i++)
        work(turns);
}

APART void light(void) {
    shared_loop(1000);
    sink = 0;
}

APART void heavy(void) {
    shared_loop(9000);
    sink = 0;
}

APART void uneven(void) {
    for (int round = 0; round < 5; round++) {
#pragma omp parallel for schedule(static) num_threads(2) /* uneven */
        for (int i = 0; i < 2; i++)
            work(i ? 90000 : 10000);
    }
}

APART void fibonacci(int n) {
    if (n < 2) {
        work(2000);
        return;
    }
#pragma omp task /* left */
    fibonacci(n - 1);
#pragma omp task
    fibonacci(n - 2);
#pragma omp taskwait
    sink = 0;
}

/* Nothing here waits for the tasks, so they run at the region's end. */
APART void producer(void) {
    for (int i = 0; i < 30; i++) {
#pragma omp task /* produced */
        work(10000);
    }
}

APART void tasks(void) {
#pragma omp parallel
#pragma omp single
    {
        fibonacci(8);
        producer();
    }
    sink = 0;
}

APART void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* outer */
    {
#pragma omp parallel num_threads(2) /* inner */
        {
            work(50000);
            sink = 0;
        }
        sink = 0;
    }
    sink = 0;
}

/* It jumps to the runtime, so no sampled stack has its frame. */
APART void last(void) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 12; i++)
        work(10000);
}

int main(int argc, char **argv) {
    scale = argc > 1 ? atoi(argv[1]) : 1;
    light();
    heavy();
    uneven();
    if (argc <= 2) {
        tasks();
        nested();
        last();
    }
    puts("done");
    return 0;
}
