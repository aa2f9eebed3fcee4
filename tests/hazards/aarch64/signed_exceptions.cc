// hazard: C++ exceptions unwind through signed return addresses
// build: g++ -O1 -g -mbranch-protection=pac-ret+leaf {src} -o {exe}
// calls: main catcher 200
// calls: thrower thrower 1000
// calls: thrower "Guard::release(int)" 1200
// calls: catcher leaf 200
#include "../cxx_exceptions.cc" // NOLINT(bugprone-suspicious-include)
