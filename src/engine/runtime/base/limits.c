#include "engine/runtime/base/limits.h"

#include <sys/resource.h>

const int limit_resources[KEPT_LIMITS] = {RLIMIT_AS, RLIMIT_DATA};

static _Atomic int64_t own_bytes[KEPT_LIMITS];

static struct rlimit real_limit(int kind) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(getrlimit, limit_resources[kind], &limit);
    return limit;
}

static void set_real_limit(int kind, uint64_t soft, uint64_t hard) {
    hard = MIN(hard, real_limit(kind).rlim_max);
    SYS(setrlimit, limit_resources[kind], (&(struct rlimit){MIN(soft, hard), hard}));
}

void limits_follow(void) {
    for (int kind = 0; kind < KEPT_LIMITS; kind++) {
        const struct kept_limit *limit = &engine.settings.limits[kind];
        uint64_t soft = limit->soft + (uint64_t)own_bytes[kind] + MIB; /* for its own file */
        if (limit->is_set)
            set_real_limit(kind, soft < limit->soft ? RLIM_INFINITY : soft, RLIM_INFINITY);
    }
}

void limits_note_own(int64_t bytes, bool is_new) {
    own_bytes[LIMIT_ADDRESSES] += is_new ? bytes : 0;
    own_bytes[LIMIT_DATA] += is_new ? bytes : -bytes;
    limits_follow();
}

uint64_t limits_on_addresses(void) {
    uint64_t lowest = UINT64_MAX;
    for (int kind = 0; kind < KEPT_LIMITS; kind++) {
        struct rlimit limit = real_limit(kind);
        lowest = MIN(lowest, engine.settings.limits[kind].is_set ? limit.rlim_max : limit.rlim_cur);
    }
    return lowest;
}

void limits_hand_over(const struct process_settings *settings, bool with_hard) {
    for (int kind = 0; kind < KEPT_LIMITS; kind++) {
        const struct kept_limit *limit = &settings->limits[kind];
        if (limit->is_set)
            set_real_limit(kind, limit->soft, with_hard ? limit->hard : RLIM_INFINITY);
    }
}
