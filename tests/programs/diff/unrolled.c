/* A compiler unrolls a loop less when its body grows, so the loop turns more often. */
static inline unsigned mix(unsigned hash, unsigned word) {
    hash = (hash ^ word) * 16777619U;
#ifdef DEARER
    hash ^= hash >> 13;
#endif
    return hash;
}

static volatile unsigned word;

int main(void) {
    unsigned hash = 1;
#ifdef DEARER
#pragma GCC unroll 4
#else
#pragma GCC unroll 8
#endif
    for (unsigned i = 0; i < 800000; i++)
        hash = mix(hash, word);
    return hash == 0;
}
