/* arcprof.h: lets a program tell arcprof what to count. MIT licence; copy it into your project.
 *
 *     arcprof_region_begin();
 *     solve();
 *     arcprof_region_end();
 *
 * Then: arcprof run --start=regions ./program
 *
 * There is nothing to link. Outside arcprof each call is a few instructions that do nothing, and
 * with ARCPROF_DISABLE defined, or on a processor other than x86-64 and AArch64, it is no code at
 * all. */
#ifndef ARCPROF_H
#define ARCPROF_H

#if defined(__GNUC__)
#define ARCPROF_INLINE static __inline__ __attribute__((always_inline, unused))
#else
#define ARCPROF_INLINE static inline
#endif

ARCPROF_INLINE unsigned long arcprof_request(unsigned long code, const char *argument) {
    unsigned long result = 0;
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__ILP32__) && !defined(ARCPROF_DISABLE)
    volatile unsigned long words[6] = {0, 0, 0, 0, 0, 0};
    words[0] = 0x41500000UL + code;
    words[1] = (unsigned long)argument;
    /* Four rotations of rdi that add up to none, then xchg rbx, rbx: as bytes, for either syntax.
     */
    __asm__ __volatile__(".byte 0x48, 0xc1, 0xc7, 3, 0x48, 0xc1, 0xc7, 13\n\t"
                         ".byte 0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51, 0x48, 0x87, 0xdb"
                         : "+d"(result)
                         : "a"(words)
                         : "cc", "memory");
#elif defined(__GNUC__) && defined(__aarch64__) && !defined(__ILP32__) && !defined(ARCPROF_DISABLE)
    volatile unsigned long words[6] = {0, 0, 0, 0, 0, 0};
    words[0] = 0x41500000UL + code;
    words[1] = (unsigned long)argument;
    /* Four rotations of x12 that add up to none, then one more instruction that does nothing. */
    __asm__ __volatile__("mov x3, %0\n\tmov x4, %1\n\t"
                         "ror x12, x12, #3\n\tror x12, x12, #13\n\t"
                         "ror x12, x12, #51\n\tror x12, x12, #61\n\t"
                         "orr x10, x10, x10\n\tmov %0, x3"
                         : "+r"(result)
                         : "r"(words)
                         : "x3", "x4", "memory");
#else
    (void)code;
    (void)argument;
#endif
    return result;
}

/* Whether the program runs under 'arcprof run' or 'arcprof valgrind'. */
ARCPROF_INLINE int arcprof_is_running(void) {
    return arcprof_request(0, "") != 0;
}

/* While any region is open, every thread of the process is counted. Regions nest. */
ARCPROF_INLINE void arcprof_region_begin(void) {
    arcprof_request(1, "");
}

ARCPROF_INLINE void arcprof_region_end(void) {
    arcprof_request(2, "");
}

/* Discards what was counted since the last dump. */
ARCPROF_INLINE void arcprof_zero(void) {
    arcprof_request(3, "");
}

/* Closes a part of the profile under this label, which may be null, and starts the next. */
ARCPROF_INLINE void arcprof_dump(const char *label) {
    arcprof_request(4, label);
}

#endif
