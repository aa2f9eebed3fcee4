// hazard: the stack holds the program's own return addresses, as backtrace() and dladdr() see them
// build: gcc -O1 -g -rdynamic {src} -o {exe}
// exit: 0
// calls: outer middle 50
// calls: middle inner 50
#include "hazard.h"

#include <dlfcn.h>
#include <execinfo.h>

KEEP void inner(void) {
    const char *const names[] = {"inner", "middle", "outer", "main"};
    void *frames[16];
    CHECK(backtrace(frames, 16) >= 4);
    CHECK(frames[1] == __builtin_return_address(0));
    for (int i = 0; i < 4; i++) {
        Dl_info info;
        CHECK(dladdr(frames[i], &info) && info.dli_sname && strcmp(info.dli_sname, names[i]) == 0);
    }
}

KEEP void middle(void) {
    inner();
}

KEEP void outer(void) {
    middle();
}

int main(void) {
    for (int i = 0; i < 50; i++)
        outer();
}
