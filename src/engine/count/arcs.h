/* Arcs of the call graph. They last until translations are recycled. */
#pragma once

#include "engine/translate/functions.h"

struct fragment;

/* An arc's identity, which outlasts recycling. */
struct call {
    uint64_t site;
    uint64_t return_pc;                      /* 0 if a jump entered the callee */
    struct translated_func *caller, *callee; /* the caller is NULL for a root */
};

struct arc {
    struct call call;
    uint32_t id, counter;
};

/* An arc for translated code. It must be announced before another is made. */
struct arc *arc_create(const struct call *call);
/* The other arguments are as in record_arc. */
void arc_announce(const struct arc *arc, const struct fragment *fragment, uint32_t executed,
                  uint32_t landing);
/* The arc of such calls when the engine makes them itself. */
struct arc *arc_slow(const struct call *call);
/* Lets slow frames name the arc. Safe in a signal handler once any slow arc exists. */
void arc_index(const struct arc *arc);
/* NULL for a barrier. */
struct arc *frame_arc(const struct frame *frame);
void arcs_forget(void);
