#include "engine/x86/lookahead.h"

#include "engine/x86/decode.h"

enum { MAX_LOOKAHEAD = 16, MAX_LEAF_SIZE = 1024 };

enum dead_flags lookahead_dead_flags(const struct spot *near, uint64_t pc) {
    struct spot spot = *near;
    enum dead_flags dead = FLAGS_LIVE;
    for (int i = 0; i < MAX_LOOKAHEAD; i++) {
        if (!spot_holds(&spot, pc))
            spot = code_map_locate(pc);
        if (!spot.is_executable || spot.is_checked)
            break;
        struct instruction in;
        decode(&in, pc, spot.fetch_end - pc);
        if (in.kind == KIND_JUMP || in.kind == KIND_CALL) {
            pc = in.address;
            continue;
        }
        if (in.kind != KIND_PLAIN || (in.form.flags & FORM_READS_FLAGS))
            break;
        if (in.form.flags & FORM_KILLS_CARRY)
            return FLAGS_DEAD;
        if (in.form.flags & FORM_KILLS_FLAGS)
            dead = FLAGS_DEAD_BUT_CARRY;
        pc += in.length;
    }
    return dead;
}

static bool is_padding(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY &&
           (in->map ? in->opcode == 0x1f : in->opcode == 0x90 || in->opcode == 0xcc);
}

bool lookahead_is_leaf(const struct spot *spot) {
    if (spot->is_checked || spot->end - spot->start > MAX_LEAF_SIZE)
        return false;
    bool runs_off_the_end = true;
    struct instruction in;
    for (uint64_t pc = spot->start; pc < spot->end; pc += in.length) {
        decode(&in, pc, spot->fetch_end - pc);
        bool is_direct = in.kind == KIND_BRANCH || in.kind == KIND_LOOP || in.kind == KIND_JUMP;
        bool is_harmless = in.kind == KIND_PLAIN || in.kind == KIND_REP_STRING ||
                           in.kind == KIND_RETURN || in.kind == KIND_SYSCALL;
        if (is_padding(&in))
            continue;
        if (is_direct ? !spot_holds(spot, in.address) : !is_harmless)
            return false;
        runs_off_the_end = in.kind != KIND_JUMP && in.kind != KIND_RETURN;
    }
    return !runs_off_the_end;
}
