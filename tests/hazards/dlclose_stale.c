// hazard: a pointer into an unloaded library faults, works once it is back, and later leads to other code
// build: gcc -O2 -g -shared -fPIC -DNAME=first -DRESULT=1 {src} -o {dir}/first.so
// build: gcc -O2 -g -shared -fPIC -DNAME=other -DRESULT=2 {src} -o {dir}/other.so
// build: gcc -O2 -g {src} -o {exe}
// self: first 3000
// self: other 800
#include "hazard.h"

#include <dlfcn.h>

#ifdef NAME
#include "counting_function.h"
#else
static int (*function)(void);
static Dl_info place;
static sigjmp_buf back;

KEEP void use(int result) {
    for (int i = 0; i < 100; i++)
        CHECK(function() == result);
}

static void load_and_use(void) {
    void *library = dlopen("./first.so", RTLD_NOW);
    CHECK(library && (function = dlsym(library, "first")) && dladdr(function, &place));
    use(1);
    CHECK(dlclose(library) == 0);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    CHECK(info->si_code == SEGV_MAPERR && info->si_addr == function);
    CHECK((void *)PROGRAM_COUNTER(context) == function);
    siglongjmp(back, 1);
}

static void use_unloaded(void) {
    if (!sigsetjmp(back, 1))
        use(0);
}

// In both files, the function's offset is the same as its address.
static void map_and_use(const char *path, int result) {
    char *page = (char *)((uintptr_t)function & -PAGE);
    CHECK(mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, open(path, O_RDONLY),
               page - (char *)place.dli_fbase) == page);
    use(result);
}

int main(void) {
    on_signal(SIGSEGV, on_fault, 0);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            load_and_use();
        use_unloaded();
        load_and_use();
        map_and_use("./other.so", 2);
        map_and_use("./first.so", 1);
    }
}
#endif
