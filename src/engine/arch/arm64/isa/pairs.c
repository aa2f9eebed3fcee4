#include "engine/arch/arm64/isa/pairs.h"

#include "engine/runtime/base/runtime.h"

enum { MAX_DISTANCE = 32 }; /* the architecture promises progress within 128 bytes */

struct pair_search {
    struct instruction seen[MAX_IN_PAIR];
    uint8_t distances[MAX_IN_PAIR];
    uint64_t successors[MAX_IN_PAIR]; /* a bit for each of `seen` */
    size_t count;
};

/* Returns the instruction's bit, or 0 if no pair goes on through it. */
static uint64_t visit(struct pair_search *search, uint64_t pc, unsigned distance) {
    for (size_t i = 0; i < search->count; i++)
        if (search->seen[i].pc == pc)
            return (uint64_t)1 << i;
    uint32_t word;
    if (distance > MAX_DISTANCE || search->count == MAX_IN_PAIR ||
        !guest_read(&word, pc, sizeof word))
        return 0;
    struct instruction in = decode_word(word, pc);
    if (in.kind == KIND_LOAD_EXCLUSIVE || in.kind > KIND_JUMP ||
        in.operation == OPERATION_CLEAR_EXCLUSIVE)
        return 0;
    search->seen[search->count] = in;
    search->distances[search->count] = (uint8_t)distance;
    return (uint64_t)1 << search->count++;
}

/* Breadth first. Returns the stores. */
static uint64_t explore(struct pair_search *search, uint64_t pc) {
    uint64_t stores = 0;
    search->count = 0;
    visit(search, pc, 1);
    for (size_t i = 0; i < search->count; i++) {
        const struct instruction *in = &search->seen[i];
        search->successors[i] = 0;
        if (in->operation == OPERATION_STORE_EXCLUSIVE) {
            stores |= (uint64_t)1 << i;
            continue;
        }
        if (in->kind != KIND_JUMP)
            search->successors[i] |= visit(search, instruction_end(in), search->distances[i] + 1U);
        if (in->kind != KIND_PLAIN)
            search->successors[i] |= visit(search, in->address, search->distances[i] + 1U);
    }
    return stores;
}

struct pair pair_from(uint64_t pc, struct instruction members[MAX_IN_PAIR]) {
    struct pair_search search;
    uint64_t leading = explore(&search, pc);
    for (uint64_t known = 0; known != leading;) {
        known = leading;
        for (size_t i = search.count; i--;)
            leading |= (uint64_t)((search.successors[i] & leading) != 0) << i;
    }
    struct pair pair = {0};
    for (; leading; leading &= leading - 1, pair.count++) {
        const struct instruction *in = &search.seen[__builtin_ctzl(leading)];
        pair.mode |= in->mode;
        if (members)
            members[pair.count] = *in;
    }
    return pair;
}
