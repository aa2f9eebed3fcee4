/* Runs, in an emulated machine, the commands that on_arm.py sends through one serial port.
 *
 * Usage: agent PORT TOKEN
 * The file TOKEN exists while the port is free; a client takes the port by deleting it. All that
 * passes is frames: a kind, a size and so many bytes. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum kind { STDIN, STDOUT, STDERR, HELLO, ARGUMENT, VARIABLE, START, SIGNAL, STATUS };
enum { LARGEST_FRAME = 1 << 17, MOST_WORDS = 4096 };

static int port;
static struct frame {
    uint32_t kind, size;
    char bytes[LARGEST_FRAME + 1];
} frame;

/* These three return false once the client has gone. */
static bool transfer(short direction, void *bytes, size_t size) {
    while (size) {
        poll(&(struct pollfd){.fd = port, .events = direction}, 1, -1);
        ssize_t done = direction == POLLIN ? read(port, bytes, size) : write(port, bytes, size);
        if (done <= 0 && (direction == POLLIN || errno != EAGAIN))
            return false;
        struct pollfd state = {.fd = port};
        if (done < 0 && poll(&state, 1, 0) > 0)
            return false;
        done = done < 0 ? 0 : done;
        bytes = (char *)bytes + done;
        size -= (size_t)done;
    }
    return true;
}

static bool receive(void) {
    if (!transfer(POLLIN, &frame, 8) || frame.size > LARGEST_FRAME)
        return false;
    frame.bytes[frame.size] = 0;
    return transfer(POLLIN, frame.bytes, frame.size);
}

static bool reply(enum kind kind, size_t size) {
    frame.kind = kind;
    frame.size = (uint32_t)size;
    return transfer(POLLOUT, &frame, 8 + size);
}

static _Noreturn void start(char **arguments, const char *folder, int pipes[3][2]) {
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (int fd = STDIN; fd <= STDERR; fd++)
        dup2(pipes[fd][fd != STDIN], fd);
    if (chdir(folder) != 0)
        fprintf(stderr, "on-arm: the machine does not see the folder %s\n", folder);
    else if (execvp(arguments[0], arguments) != 0)
        perror(arguments[0]);
    _exit(127);
}

static void relay_input(pid_t command, int input) {
    while (receive()) {
        if (frame.kind ==
            STATUS) /* the client has it, and what the command left running may stay */
            return;
        if (frame.kind == SIGNAL) {
            kill(command, frame.bytes[0]);
        } else if (!frame.size || write(input, frame.bytes, frame.size) < 0) {
            close(input);
            input = -1;
        }
    }
    kill(-command, SIGKILL);
}

static void relay_output(pid_t command, int pipes[3][2]) {
    struct pollfd outputs[] = {{-1, 0, 0}, {pipes[1][0], POLLIN, 0}, {pipes[2][0], POLLIN, 0}};
    while (outputs[STDOUT].fd >= 0 || outputs[STDERR].fd >= 0) {
        poll(outputs, 3, -1);
        for (int fd = STDOUT; fd <= STDERR; fd++) {
            if (!outputs[fd].revents)
                continue;
            ssize_t size = read(outputs[fd].fd, frame.bytes, LARGEST_FRAME);
            if (size <= 0 || !reply(fd, (size_t)size))
                outputs[fd].fd = -1;
        }
    }
    int status = 0;
    waitpid(command, &status, 0);
    memcpy(frame.bytes, &status, sizeof status);
    reply(STATUS, sizeof status);
}

static void serve(void) {
    static char *arguments[MOST_WORDS];
    clearenv();
    for (size_t count = 0; frame.kind != START;) {
        if (!receive() || count + 1 == MOST_WORDS)
            return;
        if (frame.kind == ARGUMENT)
            arguments[count++] = strdup(frame.bytes);
        if (frame.kind == VARIABLE)
            putenv(strdup(frame.bytes));
    }
    int pipes[3][2];
    for (int fd = STDIN; fd <= STDERR; fd++)
        if (pipe2(pipes[fd], O_CLOEXEC) != 0)
            return;
    pid_t command = fork();
    if (command == 0)
        start(arguments, frame.bytes, pipes);
    for (int fd = STDIN; fd <= STDERR; fd++)
        close(pipes[fd][fd != STDIN]);
    if (fork() == 0) {
        relay_input(command, pipes[STDIN][1]);
        _exit(0);
    }
    close(pipes[STDIN][1]);
    relay_output(command, pipes);
    wait(NULL);
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN);
    while (argc == 3 && (port = open(argv[1], O_RDWR | O_CLOEXEC)) >= 0) {
        close(creat(argv[2], 0600));
        if (write(port, &(uint32_t[]){HELLO, 0}, 8) != 8) /* which waits for a client */
            break;
        fcntl(port, F_SETFL, O_NONBLOCK);
        if (fork() == 0) {
            serve();
            _exit(0);
        }
        wait(NULL);
        while (receive()) {
        }
        close(port);
    }
    perror("agent");
    return 1;
}
