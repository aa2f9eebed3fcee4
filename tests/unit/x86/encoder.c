#include "reference.h"

#include "engine/arch/x86/isa/encode.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Alignas(64) uint8_t code[1024];
static struct emitter emitter = {code}, *e = &emitter;

/* Takes what has been written since the last time, which must be one instruction. */
static struct reference take(void) {
    struct reference known;
    CHECK(reference_decode(&known, code) && known.info.length == e->at - code);
    e->at = code;
    return known;
}

static void expect(const char *wanted, int line) {
    struct reference known = take();
    const char *text = reference_text(&known);
    unit_check(strcmp(text, wanted) == 0, text, __FILE__, line);
}

#define WRITES(call, text) (call, expect(text, __LINE__))

static ZydisRegister wide(unsigned reg) {
    return reg == NO_GPR ? ZYDIS_REGISTER_NONE : ZYDIS_REGISTER_RAX + reg;
}

TEST(encoder_writes_every_memory_operand) {
    static const int32_t displacements[] = {0, 1, 127, 128, -128, -129, INT32_MAX, INT32_MIN};
    for (unsigned i = 0; i < 17 * 17 * 8 * 16; i++) {
        unsigned reg = i % 16, base = i / 16 % 17, index = i / 16 / 17 % 17;
        struct x64_mem memory = {displacements[i / 16 / 17 / 17], base, index, i / 3 % 4, 0};
        if (index == RSP)
            continue;
        x64_load(e, reg, memory);
        struct reference known = take();
        const ZydisDecodedOperand *operand = &known.operands[1];
        CHECK(known.operands[0].reg.value == wide(reg));
        CHECK(operand->mem.base == wide(base) && operand->mem.index == wide(index));
        CHECK(operand->mem.disp.value == memory.displacement);
        CHECK(index == NO_GPR || operand->mem.scale == 1 << memory.scale_log2);
    }
}

TEST(encoder_writes_immediates_at_their_limits) {
    struct x64_mem at = x64_at(R12, 0);
    WRITES(x64_add_immediate(e, at, 127), "add qword ptr [r12], 0x7F");
    WRITES(x64_add_immediate(e, at, 128), "add qword ptr [r12], 0x80");
    WRITES(x64_add_immediate(e, at, -128), "add qword ptr [r12], 0xFFFFFFFFFFFFFF80");
    WRITES(x64_add_immediate(e, at, -129), "add qword ptr [r12], 0xFFFFFFFFFFFFFF7F");
    WRITES(x64_move_immediate(e, R9, UINT32_MAX), "mov r9d, 0xFFFFFFFF");
    WRITES(x64_move_immediate(e, R9, (uint64_t)UINT32_MAX + 1), "mov r9, 0x100000000");
    WRITES(x64_push_immediate(e, INT32_MAX), "push 0x7FFFFFFF");
    WRITES(x64_store_immediate(e, at, INT32_MIN), "mov qword ptr [r12], 0xFFFFFFFF80000000");
    WRITES(x64_store32_immediate(e, at, UINT32_MAX), "mov dword ptr [r12], 0xFFFFFFFF");
    WRITES(x64_store8_immediate(e, at, 255), "mov byte ptr [r12], 0xFF");
    WRITES(x64_compare32_immediate(e, at, 1U << 31), "cmp dword ptr [r12], 0x80000000");
    WRITES(x64_compare8_immediate(e, at, 128), "cmp byte ptr [r12], 0x80");
}

TEST(encoder_writes_what_each_name_says) {
    struct x64_mem at = x64_at(R13, 0);
    WRITES(x64_load32(e, R8, x64_gs(8)), "mov r8d, dword ptr gs:[0x8]");
    WRITES(x64_load8(e, RCX, at), "movzx ecx, byte ptr [r13]");
    WRITES(x64_store(e, at, RSP), "mov qword ptr [r13], rsp");
    WRITES(x64_add_to(e, at, R11), "add qword ptr [r13], r11");
    WRITES(x64_subtract(e, RAX, at), "sub rax, qword ptr [r13]");
    WRITES(x64_increment(e, at), "inc qword ptr [r13]");
    WRITES(x64_jump_through(e, at), "jmp qword ptr [r13]");
    WRITES(x64_push_from(e, at), "push qword ptr [r13]");
    WRITES(x64_move(e, R15, RAX), "mov r15, rax");
    WRITES(x64_move32(e, RAX, R15), "mov eax, r15d");
    WRITES(x64_not(e, R10), "not r10");
    WRITES(x64_swap_bytes(e, R10), "bswap r10");
    WRITES(x64_pop(e, R10), "pop r10");
    WRITES(x64_jump_to_register(e, R10), "jmp r10");
    WRITES(x64_store_vector(e, x64_gs(8), 9, 32), "vmovdqu ymmword ptr gs:[0x8], ymm9");
    WRITES(x64_store_vector(e, x64_gs(8), 17, 16), "vmovdqu32 xmmword ptr gs:[0x8], xmm17");
    WRITES(x64_store_vector(e, x64_gs(8), 31, 64), "vmovdqu32 zmmword ptr gs:[0x8], zmm31");
    WRITES(x64_rotate_right(e, R9, RSP, 16), "rorx r9, rsp, 0x10");
    WRITES(x64_widen16(e, R8, RBP), "movzx r8d, bp");
    WRITES(x64_test8_immediate(e, RBP, 7), "test bpl, 0x07");
    WRITES(x64_find_bit(e, R12, true), "bsr r12, r12");
    WRITES(x64_store_mask(e, x64_gs(8), 7, true), "kmovq qword ptr gs:[0x8], k7");
    for (unsigned length = 1; length <= 8; length++) {
        x64_nop(e, length);
        CHECK(e->at == code + length && take().info.mnemonic == ZYDIS_MNEMONIC_NOP);
    }
}

static const uint8_t *ahead(int64_t distance) {
    return (const uint8_t *)((uintptr_t)code + (uint64_t)distance);
}

static bool short_branch_is_refused(int distance) {
    int status;
    if (fork() == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        x64_short(e, SHORT_JUMP, ahead(2 + distance));
        _exit(0);
    }
    return wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGILL;
}

TEST(encoder_writes_branches_at_their_limits) {
    WRITES(x64_short(e, SHORT_IF | IF_EQUAL, ahead(2 + 127)), "jz 0x81");
    WRITES(x64_short(e, SHORT_LOOP, ahead(2 - 128)), "loop 0xFFFFFFFFFFFFFF82");
    CHECK(short_branch_is_refused(128) && short_branch_is_refused(-129));
    WRITES(x64_jump(e, ahead(5L + INT32_MAX)), "jmp 0x80000004");
    WRITES(x64_jump_if(e, IF_SIGN, ahead(6L + INT32_MIN)), "js 0xFFFFFFFF80000006");

    uint8_t *displacement = x64_jump(e, code);
    x64_retarget(displacement, ahead(0x200));
    CHECK(x64_target_of(displacement) == ahead(0x200));
    expect("jmp 0x200", __LINE__);
    CHECK(x64_target_of(x64_hidden_jump(e, ahead(0x300)) + 1) == ahead(0x300));
    CHECK(take().info.mnemonic == ZYDIS_MNEMONIC_NOP);
}

TEST(encoder_keeps_patchable_bytes_in_one_cache_line) {
    for (unsigned start = 0; start < 128; start++) {
        e->at = code + start;
        x64_keep_in_line(e, 2, 4);
        size_t first = (size_t)(e->at - code) + 2;
        CHECK(first / 64 == (first + 3) / 64 && e->at < code + start + 4);
    }
}
