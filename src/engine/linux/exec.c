/* execve. To follow it, the engine execs itself with the new program's arguments, having done the
 * kernel's checks first. Whatever it cannot follow, the kernel runs or refuses natively. */
#include "engine/linux/syscalls.h"

#include "engine/linux/loader.h"
#include "engine/runtime/base/limits.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/warm_start.h"
#include "engine/runtime/world.h"
#include "engine/translate/memory/objects.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MAX_SCRIPT_DEPTH = 5, SCRIPT_LINE_MAX = 256 };

struct exec_plan {
    int fd; /* of the ELF file, or negative */
    const char *obstacle;
    /* What scripts put in front of the arguments after the first; filled from the end. */
    char lines[MAX_SCRIPT_DEPTH][SCRIPT_LINE_MAX + 1];
    const char *front[2 * MAX_SCRIPT_DEPTH + 1];
    size_t front_count;
    VECTOR(uint64_t) argv;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static void put_in_front(struct exec_plan *plan, const char *word) {
    plan->front[COUNT_OF(plan->front) - ++plan->front_count] = word;
}

/* "#!INTERPRETER ARGUMENT", where the argument may hold blanks. Returns the interpreter. */
static const char *split_script_line(struct exec_plan *plan, char *line) {
    char *end = line;
    while (*end && *end != '\n')
        end++;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';
    char *interpreter = line + 2;
    while (is_blank(*interpreter))
        interpreter++;
    char *argument = interpreter;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = '\0';
    if (*argument)
        put_in_front(plan, argument);
    put_in_front(plan, interpreter);
    return interpreter;
}

static const char *privilege_obstacle(int fd) {
    struct stat status;
    if (SYS(fstat, fd, &status) != 0 || !S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (((status.st_mode & S_ISUID) && status.st_uid != (uid_t)SYS(geteuid)) ||
        ((status.st_mode & S_ISGID) && status.st_gid != (gid_t)SYS(getegid)))
        return "it is setuid or setgid";
    if (SYS(geteuid) != 0 && SYS(fgetxattr, fd, "security.capability", NULL, 0) > 0)
        return "it has file capabilities";
    return NULL;
}

static int open_program(struct exec_plan *plan, int folder, const char *path) {
    long fd = SYS(faccessat, folder, path, X_OK);
    if (fd == 0)
        fd = SYS(openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        plan->obstacle = "it cannot be opened and read";
    return (int)fd;
}

/* `plan->fd` is the file that was named `name`. Follows its #! lines to an ELF file. */
static void resolve(struct exec_plan *plan, const char *name) {
    for (int depth = 0; plan->fd >= 0; depth++) {
        char *line = plan->lines[MIN(depth, MAX_SCRIPT_DEPTH - 1)];
        long length = SYS(pread64, plan->fd, line, SCRIPT_LINE_MAX, 0);
        line[MAX(length, 0)] = '\0';
        if (line[0] != '#' || line[1] != '!' || depth == MAX_SCRIPT_DEPTH) {
            plan->obstacle = privilege_obstacle(plan->fd);
            if (!plan->obstacle)
                plan->obstacle = loader_obstacle(plan->fd);
            return;
        }
        if (depth == 0)
            put_in_front(plan, name);
        SYS(close, plan->fd);
        plan->fd = open_program(plan, AT_FDCWD, split_script_line(plan, line));
    }
}

static uint64_t final_argv(struct exec_plan *plan, uint64_t argv) {
    if (plan->front_count == 0)
        return argv;
    for (size_t i = COUNT_OF(plan->front) - plan->front_count; i < COUNT_OF(plan->front); i++)
        VECTOR_PUSH(&plan->argv, (uint64_t)plan->front[i]);
    uint64_t word;
    if (argv && guest_read(&word, argv, 8) && word)
        while (guest_read(&word, argv += 8, 8) && word)
            VECTOR_PUSH(&plan->argv, word);
    VECTOR_PUSH(&plan->argv, 0);
    return (uint64_t)plan->argv.items;
}

enum { ENGINE_PATH_SIZE = PROTOCOL_PATH_MAX + HANDOVER_LENGTH };

/* The link works even if the file has been replaced. But under qemu-user it leads to the emulator,
 * unless it is spelled just so. */
static const char *find_engine(char file[PROTOCOL_PATH_MAX]) {
    char other[PROTOCOL_PATH_MAX];
    long length = file_read_link("/proc/self/exe", file, PROTOCOL_PATH_MAX - 1);
    if (length <= 0 || (file_read_link("/proc/self/./exe", other, sizeof other) == length &&
                        memcmp(file, other, (size_t)length) == 0))
        return "/proc/self/exe";
    file[length] = '\0';
    return file;
}

static struct syscall engine_exec(struct exec_plan *plan, char path[ENGINE_PATH_SIZE],
                                  uint64_t block, int session_fd, uint64_t argv, uint64_t envp) {
    char file[PROTOCOL_PATH_MAX];
    const char *engine_path = find_engine(file), *name = path_base_name(engine_path);
    size_t length = (size_t)(name - engine_path);
    memcpy(path, engine_path, length);
    handover_spell(path + length, block, session_fd);
    memcpy(path + length + HANDOVER_LENGTH, name, strlen(name) + 1);
    SYS(fcntl, plan->fd, F_SETFD, 0);
    return (struct syscall){SYS_execve, {(uint64_t)path, final_argv(plan, argv), envp}};
}

void exec_interpreter_if_script(int fd, int session_fd, uint64_t block, uint64_t argv,
                                uint64_t envp) {
    char start[2], path[ENGINE_PATH_SIZE], sentence[512];
    if (SYS(pread64, fd, start, 2, 0) != 2 || start[0] != '#' || start[1] != '!')
        return;
    struct exec_plan plan = {.fd = fd};
    resolve(&plan, process->exec_name[0] ? process->exec_name : process->program);
    if (!plan.obstacle) {
        process->program_fd_plus_one = plan.fd + 1;
        struct syscall call = engine_exec(&plan, path, block, session_fd, argv, envp);
        SYS(execve, call.arguments[0], call.arguments[1], call.arguments[2]);
        plan.obstacle = "the engine cannot be started through /proc";
    }
    text_format(sentence, sizeof sentence, "The interpreter of %s cannot be profiled: %s.",
                process->program, plan.obstacle);
    engine_fail(sentence);
}

struct attempt {
    struct exec_plan plan;
    char name[PROTOCOL_PATH_MAX]; /* as the new program is to see it */
    char stand_in[STAND_IN_SIZE];
    uint64_t argv, envp, block;
    bool is_name_lost; /* it leads through a descriptor that the exec closes */
    int session_fd;
};

/* Returns false if the call will plainly fail, as it does at each step along PATH, or only asks
 * whether it would. The kernel then answers. */
static bool open_target(struct attempt *attempt, struct syscall *call) {
    bool is_at = call->number == SYS_execveat;
    uint64_t *arguments = call->arguments + is_at;
    int folder = is_at ? (int)call->arguments[0] : AT_FDCWD, flags = is_at ? (int)arguments[3] : 0;
    char path[PROTOCOL_PATH_MAX], target;
    if (!guest_read_string(path, arguments[0], sizeof path) ||
        (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) || !(path[0] || (flags & AT_EMPTY_PATH)))
        return false;
    if ((flags & AT_SYMLINK_NOFOLLOW) && path[0] && SYS(readlinkat, folder, path, &target, 1) > 0)
        return false;
    attempt->argv = arguments[1];
    attempt->envp = arguments[2];
    if (folder == AT_FDCWD || path[0] == '/') {
        memcpy(attempt->name, path, sizeof path);
    } else {
        text_format(attempt->name, sizeof attempt->name, "/dev/fd/%d%s%s", folder,
                    path[0] ? "/" : "", path);
        attempt->is_name_lost = SYS(fcntl, folder, F_GETFD) == FD_CLOEXEC;
    }
    const char *file = path;
    if (!path[0]) {
        text_format(path, sizeof path, "/proc/thread-self/fd/%d", folder);
    } else if (identity_redirect(folder, arguments[0], attempt->stand_in)) {
        file = attempt->stand_in;
        arguments[0] = (uint64_t)file;
    }
    if (SYS(faccessat, folder, file, F_OK) == -ENOENT)
        return false;
    attempt->plan.fd = open_program(&attempt->plan, folder, file);
    return true;
}

/* Newer kernels can make an exec's checks alone. */
static bool is_open_for_writing(int fd) {
    enum { ONLY_CHECK = 0x10000 };
    const char *const nothing[] = {"", NULL};
    return SYS(execveat, fd, "", nothing, nothing + 1, AT_EMPTY_PATH | ONLY_CHECK) == -ETXTBSY;
}

static const char *find_obstacle(struct attempt *attempt) {
    struct exec_plan *plan = &attempt->plan;
    if (plan->obstacle)
        return plan->obstacle;
    if (plan->front_count && attempt->is_name_lost)
        return "its interpreter could not open it";
    if (is_open_for_writing(plan->fd))
        return "it is open for writing";
    if (attempt->session_fd < 0 || file_access("/proc/self/exe", X_OK) != 0)
        return "its parent has changed its user, its root or its limits";
    return settings_obstacle();
}

static bool send_exec_record(enum record_type type, const struct thread *t,
                             const struct attempt *attempt) {
    static char packed[PROTOCOL_PATH_MAX + MAX_ARGUMENTS_SIZE];
    size_t size = text_format(packed, PROTOCOL_PATH_MAX, "%s", attempt->name) + 1;
    size += channel_pack_arguments(packed + size, MAX_ARGUMENTS_SIZE, attempt->argv);
    struct record_exec *record = channel_begin(type, sizeof *record + size);
    record->block = attempt->block;
    record->program = file_identity_of(attempt->plan.fd);
    record->pid = t->pid;
    record->image_survives = !thread_is_own(t);
    text_format(record->obstacle, sizeof record->obstacle, "%s",
                attempt->plan.obstacle ? attempt->plan.obstacle : "");
    record->arguments_size = (uint32_t)size;
    memcpy(record->arguments, packed, size);
    if (type == RECORD_EXEC)
        return channel_request() && process->reply.follow && !attempt->plan.obstacle;
    channel_commit();
    return false;
}

static void prepare_block(const struct thread *t, struct attempt *attempt) {
    struct process_block *next = channel_map_process(attempt->block);
    next->program_fd_plus_one = attempt->plan.fd + 1;
    text_format(next->program, sizeof next->program, "%s", attempt->name);
    next->settings = *t->settings;
    if (next->settings.write_execute_rule & RULE_NOT_INHERITED)
        next->settings.write_execute_rule = 0;
    channel_unmap_process(next);
}

/* What cannot be taken back is left out where the exec is likely to fail. */
static void prepare_native_exec(const struct thread *t, const struct attempt *attempt) {
    char magic[SELFMAG];
    bool is_elf = SYS(pread64, attempt->plan.fd, magic, SELFMAG, 0) == SELFMAG &&
                  memcmp(magic, ELFMAG, SELFMAG) == 0;
    SYS(fcntl, attempt->session_fd, F_SETFD, FD_CLOEXEC);
    limits_hand_over(t->settings, is_elf);
    if (is_elf && t->settings->write_execute_rule)
        SYS(prctl, PRCTL_SET_MDWE, t->settings->write_execute_rule);
}

static long run_exec(struct thread *t, const struct syscall *call) {
    signals_prepare_exec(t, true);
    long result = thread_is_own(t) ? syscall_run_locked(t, call) : syscall_run(t, call);
    signals_prepare_exec(t, false);
    return result;
}

static long try_exec(struct thread *t, struct attempt *attempt, struct syscall call) {
    struct exec_plan *plan = &attempt->plan;
    resolve(plan, attempt->name);
    attempt->session_fd = file_open(session->path, O_RDWR);
    plan->obstacle = find_obstacle(attempt);
    attempt->block = channel_take_block();
    char path[ENGINE_PATH_SIZE];
    simulation_settle(t, false);
    if (send_exec_record(RECORD_EXEC, t, attempt)) {
        prepare_block(t, attempt);
        bool is_at = call.number == SYS_execveat; /* a filter may allow only the one */
        call = engine_exec(plan, path, attempt->block, attempt->session_fd, attempt->argv,
                           attempt->envp);
        const uint64_t *given = call.arguments;
        if (is_at)
            call =
                (struct syscall){SYS_execveat, {(uint64_t)AT_FDCWD, given[0], given[1], given[2]}};
    } else {
        prepare_native_exec(t, attempt);
    }
    long result = run_exec(t, &call);
    limits_follow();
    send_exec_record(RECORD_EXEC_FAILED, t, attempt);
    SYS(close, attempt->session_fd);
    SYS(close, plan->fd);
    VECTOR_FREE(&plan->argv);
    return result;
}

long sys_execve(struct thread *t) {
    struct syscall call = syscall_of(t);
    struct attempt attempt = {0};
    if (!open_target(&attempt, &call))
        return run_exec(t, &call);
    if (!thread_is_own(t))
        return try_exec(t, &attempt, call);
    process_wait_for_borrowers(t);
    world_stop(t); /* a successful exec ends the other threads wherever they are */
    thread_note_name(t);
    warm_start_offer();
    long result = try_exec(t, &attempt, call);
    world_resume();
    return result;
}
