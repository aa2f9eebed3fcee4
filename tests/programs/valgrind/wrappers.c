/* Wrappers for wrapped.c. Each adds 100. */
#include <valgrind/valgrind.h>

#define WRAPPER(name)                                                                              \
    long name(long argument);                                                                      \
    long name(long argument) {                                                                     \
        OrigFn original;                                                                           \
        long result;                                                                               \
        VALGRIND_GET_ORIG_FN(original);                                                            \
        CALL_FN_W_W(result, original, argument);                                                   \
        return result + 100;                                                                       \
    }

WRAPPER(I_WRAP_SONAME_FNNAME_ZZ(NONE, addZuZa))
WRAPPER(I_WRAP_SONAME_FNNAME_ZU(NONE, descends))
WRAPPER(I_WRAP_SONAME_FNNAME_ZU(libcZdsoZa, a64l))
#ifdef WRAP_IFUNC
WRAPPER(I_WRAP_SONAME_FNNAME_ZU(libcZdsoZa, strlen))
#endif

int I_REPLACE_SONAME_FNNAME_ZU(NONE, replaced)(void);
int I_REPLACE_SONAME_FNNAME_ZU(NONE, replaced)(void) {
    return 100;
}

void I_WRAP_SONAME_FNNAME_ZU(NONE, on_signal)(long number);
void I_WRAP_SONAME_FNNAME_ZU(NONE, on_signal)(long number) {
    OrigFn original;
    VALGRIND_GET_ORIG_FN(original);
    CALL_FN_v_W(original, number + 100);
}
