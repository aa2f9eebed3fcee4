/* Plain reasons why NEW is slow. Each has a large part of the instructions, and rests on exact
 * counts alone. Only the costliest functions are looked at, so this is quick on any profile. */
#pragma once

#include "views/source/loops.h"

enum { MAX_FINDINGS = 3 };

enum finding_kind {
    FINDING_UNOPTIMISED,  /* the debug information says so */
    FINDING_ALL_ON_STACK, /* it does not tell, and the code spills while registers are free */
    FINDING_SCALAR_LOOP,
    FINDING_SHORT_LOOP,
    FINDING_REPEATED_CALL,
};

struct finding {
    enum finding_kind kind;
    int64_t cost;          /* instructions */
    double percent;        /* of all of them; a lower bound for the first two kinds */
    uint32_t function;     /* for the first two kinds, the costliest such */
    struct source_line at; /* of the loop or the call */
    struct loop_turns turns;
    uint32_t callee;
    int64_t count; /* of calls, or of floating-point operations */
};

/* Whether it has exact counts of instructions by address, and no filter has shared them out. */
bool view_has_findings(const struct view *v);
/* Whatever the view's event. Returns how many of the MAX_FINDINGS there are, the costliest first.
 */
size_t view_findings(struct view *v, const struct machine_code *machine, struct finding *findings);
