/* For inline assembly: counts operand 0 down to zero, at 2 instructions a turn. */
#pragma once

#ifdef __x86_64__
#define COUNT_DOWN "1: dec %0; jnz 1b"
#else
#define COUNT_DOWN "1: subs %0, %0, 1; b.ne 1b"
#endif
