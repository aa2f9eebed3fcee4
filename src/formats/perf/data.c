/* perf.data, read through `perf script`: only perf knows all of its own versions and unwinders. */
#include "formats/reader.h"

#include "base/io/cursor.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The magic number is followed by the size of the header, which is small. */
bool perf_data_probe(const uint8_t *head, size_t size) {
    return size >= 16 && (memcmp(head, "PERFILE2", 8) == 0 || memcmp(head, "2ELIFREP", 8) == 0) &&
           memchr(head + 8, '\0', 8);
}

static bool cannot_run(const struct input *in, int number, struct error *err) {
    error_set_cause(err, "%s is a perf.data file, which is read through perf, and perf %s%s",
                    in->name, number == ENOENT ? "is not installed" : "cannot be started: ",
                    number == ENOENT ? "" : strerror(number));
    return error_set_remedy(err,
                            "install perf (Debian's linux-perf), or run 'perf script > perf.txt' "
                            "where it was recorded, and name perf.txt");
}

/* perf must seek, so what comes packed or from a pipe goes to a file in memory. Returns it, or -1.
 */
static int copy_to_memory(struct input *in, struct error *err) {
    const uint8_t *data;
    size_t size;
    if (!input_read_all(in, &data, &size, err))
        return -1;
    int fd = memfd_create("perf.data", 0);
    ssize_t written = 0;
    for (; fd >= 0 && size && (written = write(fd, data, size)) > 0; size -= (size_t)written)
        data += written;
    if (fd >= 0 && !size)
        return fd;
    cannot_run(in, errno, err);
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Our own demangler keeps the parameters that tell overloads apart. Returns 0 or an errno. */
static int start_perf(const char *path, int out, int messages, pid_t *pid) {
    char *input = xasprintf("--input=%s", path);
    char *const words[] = {"perf",
                           "script",
                           input,
                           "-F",
                           "+pid,+period,+ip,+sym,+dso",
                           "--no-demangle",
                           "--show-lost-events",
                           NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int number = posix_spawnp(pid, "perf", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(input);
    return number;
}

enum { LONGEST_MESSAGE = 400 };

/* The start of what perf said, on one line. */
static void read_messages(int fd, char text[LONGEST_MESSAGE]) {
    char raw[LONGEST_MESSAGE - 1];
    ssize_t size = pread(fd, raw, sizeof raw, 0);
    size_t length = 0;
    for (ssize_t i = 0; i < size; i++) {
        bool is_blank = (unsigned char)raw[i] <= ' ';
        if (!is_blank || (length && text[length - 1] != ' '))
            text[length++] = is_blank ? ' ' : raw[i];
    }
    while (length && strchr(" .", text[length - 1]))
        length--;
    text[length] = '\0';
}

static bool read_from_perf(struct input *in, int script, pid_t pid, int messages,
                           const struct load_options *options, struct profile *p,
                           struct error *err) {
    struct input text;
    bool ok = input_open_fd(&text, script, in->name, err);
    if (ok) {
        text.progress = in->progress;
        ok = perf_script_read(&text, options, p, err);
        input_close(&text);
    }
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    char said[LONGEST_MESSAGE];
    read_messages(messages, said);
    bool we_hung_up = !ok && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE;
    if ((status && !we_hung_up) || (!ok && *said)) {
        error_set_cause(err, "'perf script' could not read %s: %s", in->name,
                        *said                 ? said
                        : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                              : "it gave no reason");
        return error_set_remedy(err,
                                "run 'perf script' yourself, with the options that it asks for or "
                                "where the file was recorded, and name its output");
    }
    if (*said)
        profile_warn(p, "perf says of %s: %s.", in->name, said);
    return ok;
}

/* perf dies of such a file. The header of one from a pipe is shorter, and has no sizes. */
static bool check_length(struct input *in, struct error *err) {
    enum { FILE_HEADER_SIZE = 104 };
    struct cursor c = {0};
    c.data = input_peek(in, &c.size);
    c.big_endian = *cursor_take(&c, 8) == '2';
    uint64_t header_size = cursor_uint(&c, 8);
    cursor_take(&c, 24);
    uint64_t start = cursor_uint(&c, 8), size = cursor_uint(&c, 8);
    struct stat status;
    if (header_size != FILE_HEADER_SIZE || !in->plain_path || stat(in->plain_path, &status) != 0 ||
        (!c.failed && start + size <= (uint64_t)status.st_size))
        return true;
    error_set_cause(err, "%s is cut short, and perf cannot read part of a perf.data file",
                    in->name);
    return error_set_remedy(err, "copy or record it again");
}

/* `perf record --threads` writes a folder, whose file "data" has the header alone. */
static char *path_for_perf(const char *path) {
    char *first_part = xasprintf("%s.0", path);
    bool is_in_folder = strcmp(text_base_name(path), "data") == 0 && access(first_part, F_OK) == 0;
    free(first_part);
    return is_in_folder ? xasprintf("%.*s.", (int)(text_base_name(path) - path), path)
                        : xstrdup(path);
}

bool perf_data_read(struct input *in, const struct load_options *options, struct profile *p,
                    struct error *err) {
    int copy = -1, ends[2];
    if (!check_length(in, err))
        return false;
    if (!in->plain_path && (copy = copy_to_memory(in, err)) < 0)
        return false;
    char *path =
        in->plain_path ? path_for_perf(in->plain_path) : xasprintf("/proc/self/fd/%d", copy);
    int messages = memfd_create("messages", MFD_CLOEXEC);
    pid_t pid;
    bool ok = (messages >= 0 && pipe2(ends, O_CLOEXEC) == 0) || cannot_run(in, errno, err);
    if (ok) {
        int number = start_perf(path, ends[1], messages, &pid);
        close(ends[1]);
        if (number)
            close(ends[0]);
        ok = number ? cannot_run(in, number, err)
                    : read_from_perf(in, ends[0], pid, messages, options, p, err);
    }
    if (messages >= 0)
        close(messages);
    if (copy >= 0)
        close(copy);
    free(path);
    return ok;
}
