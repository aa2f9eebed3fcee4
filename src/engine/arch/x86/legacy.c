/* int 0x80, the way into the kernel of 32-bit programs, which 64-bit ones may take too. */
#include "engine/linux/syscalls.h"

/* By their 32-bit numbers, the calls whose arguments mean the same in both tables. */
static const struct {
    uint16_t legacy, number;
} same_calls[] = {
    {1, SYS_exit},     {3, SYS_read},         {4, SYS_write},         {5, SYS_open},
    {6, SYS_close},    {8, SYS_creat},        {10, SYS_unlink},       {12, SYS_chdir},
    {20, SYS_getpid},  {24, SYS_getuid},      {29, SYS_pause},        {37, SYS_kill},
    {39, SYS_mkdir},   {41, SYS_dup},         {42, SYS_pipe},         {45, SYS_brk},
    {63, SYS_dup2},    {64, SYS_getppid},     {158, SYS_sched_yield}, {199, SYS_getuid},
    {224, SYS_gettid}, {252, SYS_exit_group},
};

static uint64_t number_for(uint32_t legacy) {
    for (size_t i = 0; i < COUNT_OF(same_calls); i++)
        if (same_calls[i].legacy == legacy)
            return same_calls[i].number;
    char sentence[160];
    text_format(sentence, sizeof sentence,
                "The program makes 32-bit system call %u through int 0x80, which the profiler "
                "cannot run; try 'arcprof sample'.",
                legacy);
    engine_fail(sentence);
}

void syscalls_handle_legacy(struct thread *t, uint64_t pc) {
    uint64_t saved[16];
    memcpy(saved, t->gpr, sizeof saved);
    t->gpr[RAX] = number_for((uint32_t)saved[RAX]);
    t->gpr[RDI] = (uint32_t)saved[RBX];
    t->gpr[RSI] = (uint32_t)saved[RCX];
    t->gpr[RDX] = (uint32_t)saved[RDX];
    syscalls_handle(t, pc);
    if (t->pc != pc) /* otherwise it is to start again */
        saved[RAX] = t->gpr[RAX];
    memcpy(t->gpr, saved, sizeof saved);
}
