/* /proc/self/exe leads to the engine, and must seem to lead to the program. */
#include "engine/linux/syscalls.h"

bool is_own_executable_link(uint64_t path_address) {
    char path[32], by_number[32];
    if (!guest_read_string(path, path_address, sizeof path) || memcmp(path, "/proc/", 6) != 0)
        return false;
    text_format(by_number, sizeof by_number, "/proc/%u/exe", arch_current_thread()->pid);
    return strcmp(path, "/proc/self/exe") == 0 || strcmp(path, "/proc/thread-self/exe") == 0 ||
           strcmp(path, by_number) == 0;
}

long sys_readlink(struct thread *t) {
    struct syscall call = syscall_of(t);
    const uint64_t *arguments = call.arguments + (call.number == SYS_readlinkat);
    int room = (int)arguments[2];
    if (room <= 0 || !is_own_executable_link(arguments[0]))
        return syscall_run(t, &call);
    size_t length = MIN(strlen(engine.executable), (size_t)room);
    return guest_write(arguments[1], engine.executable, length) ? (long)length : -EFAULT;
}
