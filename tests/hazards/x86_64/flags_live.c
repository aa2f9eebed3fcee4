// hazard: all arithmetic flags and DF stay live across every kind of branch, call and return
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: with_flags course 12800
// calls: course hop 25600
// calls: skip hop 12800
// self: course 179200
// inclusive: with_flags course 230400
#include "course.h"

uint64_t with_flags(uint64_t flags);
__asm__(R"(
FN with_flags
    push %rdi
    popf
    call course
    pushf
    pop %rax
    cld
    ret
END with_flags
)");

int main(void) {
    const uint64_t live = 0xcd5; // CF PF AF ZF SF DF OF: 128 combinations
    for (int round = 0; round < 100; round++)
        for (uint64_t flags = 0; flags <= live; flags++)
            if ((flags & ~live) == 0)
                CHECK((with_flags(flags) & live) == flags);
}
