/* /proc/PID/exe leads to the engine, and must seem to lead to the program: to the very file, even
 * once that has been moved, replaced or deleted. The engine may keep no descriptor, so the recorder
 * holds the file open. */
#include "engine/linux/syscalls.h"

#include "engine/runtime/channel.h"
#include "engine/translate/memory/objects.h"

static char program_path[PROTOCOL_PATH_MAX];
static struct file_identity program;

void identity_start(int fd) {
    char link[32];
    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    if (file_read_link(link, program_path, sizeof program_path - 1) <= 0)
        memcpy(program_path, process->program, sizeof program_path);
    program = file_identity_of(fd);
    size_t size = strlen(program_path) + 1;
    struct record_object *record = channel_begin(RECORD_PROGRAM, sizeof *record + size);
    *record = (struct record_object){.file = program, .fd = fd};
    memcpy(record->path, program_path, size);
    channel_commit();
}

/* False if there is no such file. */
static bool find_file(int folder, const char *path, struct file_identity *file) {
    struct stat status;
    if (SYS(newfstatat, folder, path, &status, 0) != 0)
        return false;
    *file = file_identity_from(&status);
    return true;
}

static bool is_same_file(struct file_identity a, struct file_identity b) {
    return a.device == b.device && a.inode == b.inode;
}

/* The thread whose folder holds this link, if it runs the engine; otherwise 0. `path` is spent. */
static uint32_t owner_of_link(int folder, char *path) {
    char *name = (char *)path_base_name(path), text[16] = "";
    struct file_identity file, own;
    if (strcmp(name, "exe") != 0 || !find_file(folder, path, &file) ||
        !find_file(AT_FDCWD, "/proc/thread-self/exe", &own) || !is_same_file(file, own))
        return 0;
    memcpy(name, "stat", sizeof "stat");
    long fd = SYS(openat, folder, path, O_RDONLY | O_CLOEXEC);
    SYS(read, fd, text, sizeof text - 1);
    SYS(close, fd);
    return (uint32_t)text_number(text, 10);
}

/* /proc may be that of an outer pid namespace, so our own pid does not tell. */
static bool is_own_thread(uint32_t tid) {
    char path[48];
    text_format(path, sizeof path, "/proc/self/task/%u", tid);
    return file_access(path, F_OK) == 0;
}

enum { NO_LINK = 0, OWN_LINK = UINT32_MAX };

/* Returns one of those, or the thread of another process. */
static uint32_t classify(int folder, uint64_t path_address) {
    char path[128];
    if (!guest_read_string(path, path_address, sizeof path - 1))
        return NO_LINK;
    if (strcmp(path, "/proc/self/exe") == 0 || strcmp(path, "/proc/thread-self/exe") == 0)
        return OWN_LINK;
    uint32_t tid = owner_of_link(folder, path);
    return tid && is_own_thread(tid) ? OWN_LINK : tid;
}

static bool is_still_at_its_path(void) {
    struct file_identity file;
    return find_file(AT_FDCWD, program_path, &file) && is_same_file(file, program);
}

/* The recorder's own link to the program, in its folder of descriptors. */
static bool borrow_link(uint32_t owner, char link[STAND_IN_SIZE]) {
    struct record_task *record = channel_begin(RECORD_FIND_PROGRAM, sizeof *record);
    record->tid = owner == OWN_LINK ? 0 : owner;
    if (!channel_request() || !process->reply.block)
        return false;
    size_t length = (size_t)(path_base_name(session->path) - session->path);
    memcpy(link, session->path, length);
    text_format(link + length, STAND_IN_SIZE - length, "%u", (unsigned)process->reply.block - 1);
    return file_access(link, F_OK) == 0;
}

bool identity_redirect(int folder, uint64_t path_address, char stand_in[STAND_IN_SIZE]) {
    static bool has_warned;
    uint32_t owner = classify(folder, path_address);
    if (owner != OWN_LINK)
        return owner != NO_LINK && borrow_link(owner, stand_in);
    if (is_still_at_its_path()) {
        memcpy(stand_in, program_path, strlen(program_path) + 1);
    } else if (!borrow_link(owner, stand_in)) {
        if (!has_warned)
            channel_warn("The program's file is no longer at its path, and the profiler could not "
                         "reach it, so /proc/self/exe led nowhere.");
        has_warned = true;
        memcpy(stand_in, "/proc/self/no-such-file", sizeof "/proc/self/no-such-file");
    }
    return true;
}

long sys_readlink(struct thread *t) {
    struct syscall call = syscall_of(t);
    bool is_at = call.number == SYS_readlinkat;
    uint64_t *arguments = call.arguments + is_at;
    int room = (int)arguments[2];
    uint32_t owner = classify(is_at ? (int)call.arguments[0] : AT_FDCWD, arguments[0]);
    char link[STAND_IN_SIZE];
    if (room <= 0 || owner == NO_LINK)
        return syscall_run(t, &call);
    if ((owner != OWN_LINK || !is_still_at_its_path()) && borrow_link(owner, link))
        arguments[0] = (uint64_t)link;
    if (owner != OWN_LINK || arguments[0] == (uint64_t)link)
        return syscall_run(t, &call);
    long verdict = filters_consult(t, is_at + 2, 0);
    if (verdict != -EINVAL)
        return verdict;
    size_t length = MIN(strlen(program_path), (size_t)room);
    return guest_write(arguments[1], program_path, length) ? (long)length : -EFAULT;
}
