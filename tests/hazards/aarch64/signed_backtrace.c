// hazard: backtrace() sees through return addresses that retab checks
// build: gcc -O1 -g -rdynamic -march=armv8.3-a -mbranch-protection=pac-ret+b-key {src} -o {exe}
// needs: paca
// calls: outer middle 50
// calls: middle inner 50
#include "../backtrace.c" // NOLINT(bugprone-suspicious-include)
