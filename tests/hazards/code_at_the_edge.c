// hazard: code ends where its file or its mapping does, is moved, detached, or patched in the program's own text
// build: gcc -O1 -g {src} -o {exe}
// calls: main leaf 3
#include "hazard.h"

#include <sys/shm.h>

static unsigned char seven[RETURN_SIZE];
static sigjmp_buf back;
static void *volatile fault_address;

int patched(void);
#ifdef __x86_64__
__asm__(R"(
.text
.balign 8
FN patched
    mov $1, %eax
    ret
END patched
)");
#else
__asm__(R"(
.text
.balign 8
FN patched
    mov w0, 1
    ret
END patched
)");
#endif

static void on_fault(int number, siginfo_t *info, void *context) {
    fault_address = info->si_addr;
    siglongjmp(back, number);
}

// What the code returns, or the negated number of its signal.
KEEP static int try(unsigned char *code) {
    int number = sigsetjmp(back, 1);
    return number ? -number : ((int (*)(void))code)();
}

static void check_end_of_file(void) {
    int fd = memfd_create("code", 0);
    CHECK(pwrite(fd, seven, sizeof seven, PAGE - sizeof seven) == sizeof seven);
    unsigned char *code = mmap(NULL, 2 * PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    CHECK(try(code + PAGE - sizeof seven) == 7);
    CHECK(try(code + PAGE) == -SIGBUS && fault_address == code + PAGE);
    CHECK(pwrite(fd, seven, sizeof seven, PAGE) == sizeof seven);
    publish_code(code + PAGE, sizeof seven);
    CHECK(try(code + PAGE) == 7);
    CHECK(ftruncate(fd, PAGE) == 0 && try(code + PAGE) == -SIGBUS);
}

static void check_end_of_mapping(void) {
    unsigned char *code = map_pages(3, PROT_READ | PROT_WRITE | PROT_EXEC);
    unsigned char *across = code + PAGE - 4;
    write_return(code, 7);
    write_return(across, 7);
    publish_code(code, 2 * PAGE);
    CHECK(try(across) == 7 && mprotect(code + PAGE, PAGE, PROT_READ) == 0);
    CHECK(try(across) == -SIGSEGV && fault_address == code + PAGE && try(code) == 7);
    CHECK(mremap(code, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code + 2 * PAGE) != MAP_FAILED);
    CHECK(try(code + 2 * PAGE) == 7 && try(code) == -SIGSEGV && fault_address == code);
}

static void check_detached(void) {
    int id = shmget(IPC_PRIVATE, PAGE, 0700);
    unsigned char *code = shmat(id, NULL, SHM_EXEC);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0 && code != MAP_FAILED);
    write_return(code, 7);
    publish_code(code, RETURN_SIZE);
    CHECK(try(code) == 7 && shmdt(code) == 0);
    CHECK(try(code) == -SIGSEGV && fault_address == code && try(code + 64) == -SIGSEGV);
}

static void check_own_text(void) {
    unsigned char *code = (unsigned char *)patched, *page = code - (uintptr_t)code % PAGE;
    CHECK(patched() == 1 && mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    write_return(code, 2);
    publish_code(code, RETURN_SIZE);
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0 && patched() == 2);
}

int main(void) {
    write_return(seven, 7);
    on_signal(SIGSEGV, on_fault, 0);
    on_signal(SIGBUS, on_fault, 0);
    check_end_of_file();
    check_end_of_mapping();
    check_detached();
    CHECK(try(NULL) == -SIGSEGV && try((unsigned char *)-4) == -SIGSEGV);
    CHECK(try((unsigned char *)((uintptr_t)1 << 62)) == -SIGSEGV);
    check_own_text();
    CALL_LEAF(3);
}
