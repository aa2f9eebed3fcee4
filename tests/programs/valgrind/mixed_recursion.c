/* Direct recursion, also through a pointer, inside recursion through another function. */
static void across(int rounds, int depth);
static void down(int rounds, int depth);
static void (*volatile pointer)(int, int) = down;

static void down(int rounds, int depth) {
    if (depth % 2)
        pointer(rounds, depth - 1);
    else if (depth)
        down(rounds, depth - 1);
    if (rounds && depth < 2)
        across(rounds - 1, 3);
}

static void across(int rounds, int depth) {
    down(rounds, depth);
}

int main(void) {
    down(4, 5);
    return 0;
}
