// hazard: the operands of rip_relative.c, in a library more than 2 GB from the program
// build: gcc -O2 -g -shared -fPIC -fvisibility=hidden -DLIBRARY {src} -o {dir}/libfar.so
// build: gcc -O2 -g -no-pie -fno-pie {src} -o {exe} -L{dir} -lfar -Wl,-rpath,{dir}
// needs: avx2 bmi2 cx16
// self: operands 38000
#ifdef LIBRARY
#define main check_operands
#include "rip_relative.c" // NOLINT(bugprone-suspicious-include)

char too_large_for_low_addresses[300 << 20];

__attribute__((visibility("default"))) void in_library(void) {
    CHECK((uintptr_t)cell > (uintptr_t)1 << 32);
    check_operands();
}
#else
void in_library(void);

int main(void) {
    in_library();
}
#endif
