/* For each word of a file, as if it lay at its offset: what the engine's decoder makes of it. */
#include "engine/arch/arm64/isa/decode.h"

#include <stdio.h>

static const char *kind_of(const struct instruction *in) {
    static const char *const names[] = {
        [KIND_BRANCH] = "branch",
        [KIND_JUMP] = "jump",
        [KIND_CALL] = "call",
        [KIND_JUMP_INDIRECT] = "indirect_jump",
        [KIND_CALL_INDIRECT] = "indirect_call",
        [KIND_RETURN] = "return",
        [KIND_ODD_RETURN] = "return",
        [KIND_SYSCALL] = "syscall",
        [KIND_LOAD_EXCLUSIVE] = "load_exclusive",
        [KIND_BREAKPOINT] = "breakpoint",
        [KIND_INVALID] = "invalid",
        [KIND_REFUSED] = "refused",
    };
    if (in->operation == OPERATION_STORE_EXCLUSIVE)
        return "store_exclusive";
    return names[in->kind] ? names[in->kind] : "copied";
}

int main(int argc, char **argv) {
    FILE *words = argc == 3 ? fopen(argv[1], "rb") : NULL,
         *out = words ? fopen(argv[2], "w") : NULL;
    if (!out)
        return 1;
    uint32_t word;
    for (uint64_t pc = 0; fread(&word, sizeof word, 1, words) == 1; pc += 4) {
        struct instruction in = decode_word(word, pc);
        fprintf(out, "%s %x %lx %d\n", kind_of(&in), in.named, in.address,
                in.operation == OPERATION_SCALABLE);
    }
    return fclose(out);
}
