/* What the records in perf_event_open's rings say. */
#pragma once

#include "sample/samples.h"

#include <linux/perf_event.h>

/* The sample_type that they are read by. */
enum {
    PERF_SAMPLE_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                         PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER
};

/* The whole record follows its header. */
void perf_read_record(struct samples *samples, const struct perf_event_header *header);
