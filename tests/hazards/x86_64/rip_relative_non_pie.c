// hazard: the operands of rip_relative.c, in a program at a fixed, low address
// build: gcc -O2 -g -no-pie -fno-pie {src} -o {exe}
// needs: avx2 bmi2 cx16
// self: operands 38000
#include "rip_relative.c" // NOLINT(bugprone-suspicious-include)
