#include "../unit.h"

#include "cpu/disassembly.h"

#define NUMBER_IN(code) syscall_at_end((const uint8_t *)(code), sizeof(code) - 1)
#define SYSCALL "\x0f\x05"
#define MOV_EAX_14 "\xb8\x0e\x00\x00\x00"

TEST(a_system_call_is_known_by_its_constant) {
    CHECK(NUMBER_IN(MOV_EAX_14 SYSCALL) == 14);
    CHECK(NUMBER_IN("\x31\xc0" SYSCALL) == 0);                             /* xor eax, eax */
    CHECK(NUMBER_IN(MOV_EAX_14 "\x41\xb8\x08\x00\x00\x00" SYSCALL) == 14); /* mov r8d, 8 */
}

TEST(a_system_call_is_not_guessed) {
    CHECK(NUMBER_IN(MOV_EAX_14) == -1);
    CHECK(NUMBER_IN(MOV_EAX_14 "\x48\x89\xf8" SYSCALL) == -1); /* mov rax, rdi */
    CHECK(NUMBER_IN(MOV_EAX_14 "\xff\xd1" SYSCALL) == -1);     /* call rcx */
    CHECK(NUMBER_IN("\x74\x05" MOV_EAX_14 SYSCALL) == -1);     /* jz past the mov */
    CHECK(NUMBER_IN(MOV_EAX_14 SYSCALL SYSCALL) == -1);
}
