// Go calls C, which calls back, on its own thread and on one that Go has not started.
package main

/*
#include <pthread.h>
extern void called(int);
static void *call_often(void *unused) {
    for (int i = 0; i < 20; i++)
        called(i);
    return unused;
}
static inline void here(void) { call_often(0); }
static inline void elsewhere(void) {
    pthread_t thread;
    pthread_create(&thread, 0, call_often, 0);
    pthread_join(thread, 0);
}
*/
import "C"
import "runtime"

//go:noinline
func deep(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		runtime.Gosched()
		return 0
	}
	return deep(n-1) + pad[(n+1)%64]
}

//export called
func called(n C.int) { deep(int(n) * 10) }

//go:noinline
func after() { deep(0) }

func main() {
	C.here()
	C.elsewhere()
	after()
}
