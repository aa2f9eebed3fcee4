/* Calls work() in a thread, in a forked child, in a spawned one, and in one that is killed. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) static void *work(void *unused) {
    for (volatile int i = 0; i < 1000; i++)
        continue;
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
        return 1;
    if (argc > 1)
        return 0;
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        if (fork() == 0) {
            work(NULL);
            exit(is_killed ? raise(SIGKILL) : 0);
        }
        wait(NULL);
    }
    return posix_spawn(NULL, argv[0], NULL, NULL, (char *[]){argv[0], "again", NULL}, NULL) ||
           wait(NULL) < 0;
}
