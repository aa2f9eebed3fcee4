// hazard: generated code calls a function that jumps to other generated code, as a tail call and as a return
// build: gcc -O2 -g {src} -o {exe}
// calls: dispatch below 100
// calls: dispatch above 100
// inclusive: caller dispatch 800
// inclusive: caller jump_back 200
// self: caller 1400
#include "../hazard.h"

typedef void function(void *target, void *through);
function dispatch, jump_back;
__asm__(R"(
FN dispatch
    br x0
END dispatch

FN jump_back
    add x30, x30, 4
    br x30
END jump_back
)");

static const uint32_t caller[] = {
    0xa9bf7bfd, // stp x29, x30, [sp, -16]!
    0xd63f0020, // blr x1
    NOP,
    0xa8c17bfd, // ldp x29, x30, [sp], 16
    RET,
};
static const uint32_t callee[] = {NOP, NOP, RET};
enum { BELOW = 256, CALLER = 512, ABOVE = 768 };

KEEP unsigned char *lay_out(void) {
    unsigned char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code + BELOW, callee, sizeof callee);
    memcpy(code + CALLER, caller, sizeof caller);
    memcpy(code + ABOVE, callee, sizeof callee);
    publish_code(code, PAGE);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map);
    fprintf(map, "%p c below\n%p 14 caller\n%p c above\n", code + BELOW, code + CALLER,
            code + ABOVE);
    CHECK(fclose(map) == 0);
    return code;
}

int main(void) {
    unsigned char *code = lay_out();
    for (int i = 0; i < 100; i++) {
        ((function *)(code + CALLER))(code + BELOW, dispatch);
        ((function *)(code + CALLER))(code + ABOVE, dispatch);
        ((function *)(code + CALLER))(NULL, jump_back);
    }
}
