/* /proc/PID/exe, and the ways to start a program. */
#include "cases.h"

#include <sys/sendfile.h>
#include <sys/stat.h>

static int copy_to(int out, const char *from) {
    CHECK(sendfile(out, open(from, O_RDONLY), NULL, 1 << 24) > 0);
    return out;
}

static int make_copy(const char *from) {
    unlink("copy");
    return copy_to(open("copy", O_WRONLY | O_CREAT | O_CLOEXEC, 0755), from);
}

static void check_link(int folder, const char *link, const char *ending) {
    char text[4096] = "";
    long length = readlinkat(folder, link, text, sizeof text - 1) - (long)strlen(ending);
    CHECK(length >= 0 && strcmp(text + length, ending) == 0);
}

static void nothing(void) {}

static void again(void) {
    program = "/proc/self/exe";
    become("nothing");
}

static void replace_self(void) {
    close(make_copy("/bin/false"));
    check_link(AT_FDCWD, "/proc/self/exe", "/copy (deleted)");
    again();
}

static void move_self(void) {
    CHECK(rename("copy", "moved") == 0);
    check_link(AT_FDCWD, "/proc/self/exe", "/moved");
    CHECK(unlink("moved") == 0);
    again();
}

static void as_copy(const char *name) {
    close(make_copy(program));
    program = "./copy";
    become(name);
}

static void replaced(void) {
    as_copy("replace_self");
}

static void moved(void) {
    as_copy("move_self");
}

static void nameless(void) {
    int fd = copy_to(memfd_create("copy", MFD_CLOEXEC), program);
    CHECK(fexecve(fd, (char *[]){program, "again", NULL}, environ) == 0);
}

static void parents_link(void) {
    char link[64];
    struct stat through_link, direct;
    snprintf(link, sizeof link, "/proc/%d/exe", getppid());
    check_link(AT_FDCWD, link, program);
    CHECK(stat(link, &through_link) == 0 && stat(program, &direct) == 0);
    CHECK(through_link.st_ino == direct.st_ino);
}

static void spellings(void) {
    char link[64];
    check_link(open("/proc/self", O_PATH), "exe", program);
    check_link(open("/proc", O_PATH), "self/exe", program);
    snprintf(link, sizeof link, "/proc/self/task/%d//exe", getpid());
    check_link(AT_FDCWD, link, program);
    in_child(parents_link);
}

static long exec_at(int folder, const char *path, int flags) {
    return syscall(SYS_execveat, folder, path, (char *[]){program, "nothing", NULL}, environ,
                   flags);
}

static void flags(void) {
    unlink("link");
    CHECK(symlink(program, "link") == 0);
    FAILS_WITH(exec_at(AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW), ELOOP);
    FAILS_WITH(exec_at(AT_FDCWD, program, 1), EINVAL);
    FAILS_WITH(exec_at(open(program, O_PATH), "", 0), ENOENT);
    int script = memfd_create("script", MFD_CLOEXEC);
    CHECK(write(script, "#!/bin/false\n", 13) == 13);
    FAILS_WITH(exec_at(script, "", AT_EMPTY_PATH), ENOENT);
    CHECK(exec_at(open(".", O_PATH | O_CLOEXEC), "link", 0) == 0);
}

static void busy(void) {
    enum { ONLY_CHECK = 0x10000 };
    NEED(exec_at(AT_FDCWD, program, ONLY_CHECK) == 0);
    make_copy("/bin/false");
    FAILS_WITH(exec_at(AT_FDCWD, "copy", 0), ETXTBSY);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {CASE(nothing),
                                      CASE(again),
                                      CASE(replace_self),
                                      CASE(move_self),
                                      CASE(replaced),
                                      CASE(moved),
                                      CASE(nameless),
                                      CASE(spellings),
                                      CASE(flags),
                                      CASE(busy),
                                      {0}};
    return run_case(cases, argv);
}
