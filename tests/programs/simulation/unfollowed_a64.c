/* Has a copy of MOPS in a function that is translated, whether or not the processor can run it. */
int main(int argc, char **argv) {
    (void)argv;
    __asm__ volatile("cmp %w0, 9; b.ne 1f\n"
                     ".inst 0x19010440, 0x19410440, 0x19810440\n" /* cpyfp, cpyfm, cpyfe */
                     "1:" ::"r"(argc)
                     : "x0", "x1", "x2", "cc", "memory");
}
