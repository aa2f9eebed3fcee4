// hazard: 1,000 threads come and go, and the counts of each outlive it
// build: gcc -O2 -g -pthread {src} -o {exe}
// exit: 0
// calls: worker spin 1000
// self: spin 102000
#include "hazard.h"

KEEP void *worker(void *unused) {
    CHECK(spin(50) == 50);
    return NULL;
}

int main(void) {
    for (int i = 0; i < 250; i++)
        run_threads(4, worker);
}
