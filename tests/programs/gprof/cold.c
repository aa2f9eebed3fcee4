/* At -O2 the unlikely branch becomes check.cold, whose first instruction is a call. */
static volatile int sink;

__attribute__((noinline, cold)) void complain(void) {
    sink++;
}

__attribute__((noinline)) void check(int n) {
    if (n % 4 == 0) {
        complain();
        sink += 3;
    }
    sink += 2;
}

int main(void) {
    for (int i = 0; i < 100; i++)
        check(i);
    return 0;
}
