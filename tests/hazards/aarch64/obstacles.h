// A function of 401 instructions, whose first run goes to the engine at each of its 200 jumps.
#pragma once
#include "../hazard.h"

__asm__(R"(
FN obstacles
    .rept 200
    adr x4, 1f
    br x4
1:
    .endr
    ret
END obstacles
)");
