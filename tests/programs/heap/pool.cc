// An operator new of the program's own, which the compiler inlines unless APART is defined.
#include <cstddef>

#ifdef APART
#define INLINING __attribute__((noipa))
#else
#define INLINING inline __attribute__((always_inline))
#endif

alignas(16) static char pool[4096];
static volatile size_t used;
static char *volatile kept;

INLINING void *operator new[](size_t size) {
    used = used + size;
    return pool + used - size;
}

void operator delete[](void *) noexcept {}

int main() {
    for (int i = 0; i < 10; i++)
        kept = new char[32];
}
