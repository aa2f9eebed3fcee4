// Defines the function NAME, which returns RESULT in RESULT + 2 instructions.
#pragma once
#include "hazard.h"

#ifdef __x86_64__
#define ZERO "xor %eax, %eax"
#define INCREMENT "inc %eax"
#else
#define ZERO "mov w0, 0"
#define INCREMENT "add w0, w0, 1"
#endif
#define TEXT(x) #x
#define DEFINE(name, n)                                                                            \
    "FN " TEXT(name) ";" ZERO "; .rept " TEXT(n) ";" INCREMENT "; .endr; ret; END " TEXT(name)
__asm__(DEFINE(NAME, RESULT));
