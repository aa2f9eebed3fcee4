/* Walks a stack of this processor by the rules of .eh_frame or .debug_frame. The rule for an
 * address is worked out once, and kept with its binary. */
#pragma once

#include "cpu/host.h"
#include "symbols/binary.h"

/* The part of a stack that is at hand. */
struct stack_view {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    /* Moves the view to start at `address`, if it can. NULL when there is no more to be had. */
    void (*move)(struct stack_view *view, uint64_t address);
    const void *source; /* for `move` */
};

struct unwinder {
    uint64_t registers[CPU_MAX_REGISTERS];
    bool is_after_call; /* the instruction pointer is a return address: the call is just before */
    bool is_sp_guessed; /* it is the end of the callee's frame record, and may really be higher */
    struct stack_view stack;
};

enum unwind_result {
    UNWIND_MOVED,   /* the registers are now the caller's */
    UNWIND_ROOT,    /* the thread started here */
    UNWIND_CUT,     /* the caller lies beyond the view, or the rule leads nowhere */
    UNWIND_NO_RULE, /* or only one that cannot be right; nothing has changed */
};

/* Leaves the frame of the instruction at the link-time `address` in `b`. */
enum unwind_result unwind_step(struct unwinder *u, struct binary *b, uint64_t address);
/* Two guesses for code without a rule: that it has no frame, or that it keeps a frame pointer. */
enum unwind_result unwind_frameless(struct unwinder *u);
enum unwind_result unwind_by_frame_pointer(struct unwinder *u);
/* A third: that its frame is two words, the second of which is the return address. */
enum unwind_result unwind_least_frame(struct unwinder *u);
