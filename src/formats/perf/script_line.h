/* The lines of `perf script`. Its -F option chooses among the fields, but their order is fixed:
 *
 *     COMMAND PID/TID [CPU] MODE DATE TIME: PERIOD EVENT: TRACE ADDRESS SYMBOL+OFFSET (OBJECT)
 *
 * With a stack, the last three are on lines of their own, each after a tab. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Part of a line; empty if the field is absent. */
struct perf_field {
    const char *text;
    size_t length;
};

struct perf_frame {
    uint64_t address;
    struct perf_field symbol, object;
    bool is_inlined;
};

struct perf_heading {
    struct perf_field command, event;
    uint32_t pid, tid; /* a number by itself is a tid */
    int64_t period;
    bool has_pid, has_tid, has_time, has_period, has_frame;
    struct perf_frame frame;
};

bool perf_parse_frame(const char *text, struct perf_frame *frame);
/* Any text is a heading, of a command alone if nothing else is seen in it. */
struct perf_heading perf_parse_heading(const char *line);
