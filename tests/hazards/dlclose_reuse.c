// hazard: after dlclose another library may take the same address, with other code and other names
// build: gcc -O2 -g -shared -fPIC -DNAME=first -DRESULT=1 {src} -o {dir}/first.so
// build: gcc -O2 -g -shared -fPIC -DNAME=other -DRESULT=2 {src} -o {dir}/other.so
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: use first 300
// calls: use other 200
// self: first 900
// self: other 800
#include "hazard.h"

#include <dlfcn.h>

#ifdef NAME
#include "counting_function.h"
#else
KEEP void use(const char *path, const char *name, int result) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    int (*function)(void) = dlsym(library, name);
    for (int i = 0; i < 100; i++)
        CHECK(function() == result);
    CHECK(dlclose(library) == 0);
}

// The libraries are the same size, so natively each one fills the hole that the other left.
int main(void) {
    for (int i = 0; i < 5; i++)
        i % 2 ? use("./other.so", "other", 2) : use("./first.so", "first", 1);
}
#endif
