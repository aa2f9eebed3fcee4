/* Frames of each kind that the unwinder meets: plain, of variable size, and aligned anew, whose
 * rules are expressions. */
void use(void *memory);

void plain(void) {
    char bytes[24];
    use(bytes);
}

void variable(int size) {
    use(__builtin_alloca(size));
}

void aligned(int size) {
    _Alignas(64) char bytes[64];
    use(bytes);
    use(__builtin_alloca(size));
}
