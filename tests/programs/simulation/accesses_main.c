/* Runs each case of accesses.S or accesses_a64.S on memory of its own. */
enum { CASES = 32, ROOM = 65536 };

extern void (*const cases[])(char *memory);
static _Alignas(4096) char memory[CASES][ROOM];

int main(void) {
    for (int i = 0; cases[i]; i++)
        cases[i](memory[i]);
}
