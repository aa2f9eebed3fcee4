/* The events of `run --mix`. */
#pragma once

#include <stdbool.h>
#include <string.h>

enum mix_event { MIX_FLOPS, MIX_VECTOR_FLOPS, MIX_BYTES_READ, MIX_BYTES_WRITTEN, MIX_EVENTS };

static inline const char *mix_event_name(enum mix_event event) {
    static const char *const names[] = {"flops", "vector_flops", "bytes_read", "bytes_written"};
    return names[event];
}
