/* The events of `run --mix`. */
#pragma once

#include <stdbool.h>
#include <string.h>

enum mix_event { MIX_FLOPS, MIX_VECTOR_FLOPS, MIX_BYTES_READ, MIX_BYTES_WRITTEN, MIX_EVENTS };

static inline const char *mix_event_name(enum mix_event event) {
    static const char *const names[] = {"flops", "vector_flops", "bytes_read", "bytes_written"};
    return names[event];
}

/* Their costs of calls are sums over calling contexts, which fold deep recursion. So an arc between
 * two inner activations may hold less than its calls cost, where another event's holds more. */
static inline bool event_lacks_nested_costs(const char *name) {
    for (int event = 0; event < MIX_EVENTS; event++)
        if (strcmp(name, mix_event_name(event)) == 0)
            return true;
    return false;
}
