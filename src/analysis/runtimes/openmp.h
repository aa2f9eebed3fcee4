/* What a profile's stacks tell of OpenMP. Private to src/analysis/runtimes.
 *
 * The program calls the runtime at an *entry*, and the runtime calls the program back at a
 * *landing*, which runs a *body*: a region's or a task's. A landing is *adrift* if the stack under
 * it is not the one that asked for it, as on a worker thread. It then belongs below an *opening*: a
 * context that shows where its body was asked for. */
#pragma once

#include "base/order/buckets.h"
#include "model/runtimes.h"

#define NO_BODY UINT32_MAX

struct openmp_context {
    uint32_t entry; /* if it is in the runtime: the context that entered it; else 0 */
    uint32_t body;  /* of a landing, or of a body that the program calls itself; else NO_BODY */
    uint32_t piece; /* the body of the nearest landing at or above it that is adrift, or NO_BODY */
    bool is_landing, is_adrift;
    bool is_in_program; /* it, or a caller, is neither a runtime's nor the C library's */
    /* In all threads, and in the first event. Work leaves out waiting and what is adrift. */
    double self, work, calls;
};

struct openmp_body {
    func_id func;
    bool is_region;
    bool has_makers; /* its openings are the calls that hand it to the runtime */
    bool is_shared;  /* some of its landings are adrift */
};

struct opening {
    uint32_t body, context;
};

struct openmp {
    struct profile *p;
    role_set *roles;                 /* by func_id, for those that the profile had at first */
    struct openmp_context *contexts; /* by context_id */
    VEC(struct openmp_body) bodies;
    VEC(struct opening) openings;
    struct buckets openings_by_body;
    struct arena arena;
};

void openmp_survey(struct openmp *o, struct profile *p);
void openmp_free(struct openmp *o);

/* Whether the cost in an entry, and in the runtime below it, is waiting. */
bool openmp_entry_waits(const struct openmp *o, uint32_t entry);
/* The context whose parent and site say where the program was when this one began. */
uint32_t openmp_way_in(const struct openmp *o, uint32_t context);
/* A site that opens the body, moved to the directive's line. GCC often gives the call another. */
struct place openmp_directive(const struct openmp *o, struct place site, uint32_t body);

/* How much of a function's name is that of the source function; 0 if a body's does not say. */
size_t openmp_owner_length(const char *name);
/* The new name of each function, by func_id, or 0. The contexts must still be the surveyed ones. */
str_id *openmp_choose_names(struct openmp *o);
