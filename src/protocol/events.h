/* The events that the engine can count. A new one is a row of this table and, if it is static or
 * derived, a weight in arch_classify(). */
#pragma once

#include <stdint.h>

/* Events are switched on in groups. */
enum event_group {
    GROUP_ALWAYS,
    GROUP_CACHE,
    GROUP_BRANCHES,
    GROUP_WRITE_BACKS,
    GROUP_USE,
    GROUP_WASTE,
    GROUP_BUS,
    GROUP_MIX,
    GROUP_SYSTEM,
    GROUP_TIME
};

enum event_source {
    /* These are clocked: each has a running total, and a call costs that total's advance. */
    SOURCE_CLOCK,  /* the count of instructions */
    SOURCE_STATIC, /* each run of an instruction adds a weight that is known when it is translated
                    */
    SOURCE_PROBE,  /* emitted code finds each one */
    /* Has weights like a static event, but no running total, so it adds nothing to a call. The
     * recorder finds the costs of calls, for which it needs CONTEXTS_OF_PATHS. */
    SOURCE_DERIVED,
    /* These are rare: the engine adds each cost to every open call as it happens. */
    SOURCE_MEASURED,
    SOURCE_SAMPLED,
};

/* Name in the source, name in a profile (Callgrind's where it has one), group, source. The clocked
 * events come first, and then the derived ones. */
#define EVENT_TABLE(ROW, x)                                                                        \
    ROW(x, IR, "Ir", ALWAYS, CLOCK)                                                                \
    ROW(x, DR, "Dr", CACHE, STATIC)                                                                \
    ROW(x, DW, "Dw", CACHE, STATIC)                                                                \
    ROW(x, I1MR, "I1mr", CACHE, PROBE)                                                             \
    ROW(x, D1MR, "D1mr", CACHE, PROBE)                                                             \
    ROW(x, D1MW, "D1mw", CACHE, PROBE)                                                             \
    ROW(x, ILMR, "ILmr", CACHE, PROBE)                                                             \
    ROW(x, DLMR, "DLmr", CACHE, PROBE)                                                             \
    ROW(x, DLMW, "DLmw", CACHE, PROBE)                                                             \
    ROW(x, ILDMR, "ILdmr", WRITE_BACKS, PROBE)                                                     \
    ROW(x, DLDMR, "DLdmr", WRITE_BACKS, PROBE)                                                     \
    ROW(x, DLDMW, "DLdmw", WRITE_BACKS, PROBE)                                                     \
    ROW(x, BC, "Bc", BRANCHES, STATIC)                                                             \
    ROW(x, BCM, "Bcm", BRANCHES, PROBE)                                                            \
    ROW(x, BI, "Bi", BRANCHES, STATIC)                                                             \
    ROW(x, BIM, "Bim", BRANCHES, PROBE)                                                            \
    ROW(x, ACCOST1, "AcCost1", USE, PROBE)                                                         \
    ROW(x, SPLOSS1, "SpLoss1", USE, PROBE)                                                         \
    ROW(x, ACCOST2, "AcCost2", USE, PROBE)                                                         \
    ROW(x, SPLOSS2, "SpLoss2", USE, PROBE)                                                         \
    ROW(x, FETCHED_BYTES, "fetched_bytes", WASTE, PROBE)                                           \
    ROW(x, WASTED_BYTES, "wasted_bytes", WASTE, PROBE)                                             \
    ROW(x, GE, "Ge", BUS, STATIC)                                                                  \
    ROW(x, FLOPS, "flops", MIX, DERIVED)                                                           \
    ROW(x, VECTOR_FLOPS, "vector_flops", MIX, DERIVED)                                             \
    ROW(x, BYTES_READ, "bytes_read", MIX, DERIVED)                                                 \
    ROW(x, BYTES_WRITTEN, "bytes_written", MIX, DERIVED)                                           \
    ROW(x, SYS_COUNT, "sysCount", SYSTEM, MEASURED)                                                \
    ROW(x, SYS_TIME_NS, "sysTime", SYSTEM, MEASURED)                                               \
    ROW(x, SYS_CPU_NS, "sysCpuTime", SYSTEM, MEASURED)                                             \
    ROW(x, CPU_NS, "cpu_ns", TIME, SAMPLED)                                                        \
    ROW(x, WAIT_NS, "wait_ns", TIME, MEASURED)

#define EVENT_ENUMERATOR(x, id, name, group, source) EVENT_##id,
enum engine_event { EVENT_TABLE(EVENT_ENUMERATOR, 0) EVENT_KINDS };

/* A set of events has a bit for each, of 64. An enumerator can hold only the first 31. */
#define EVENT_BIT(event) ((uint64_t)1 << (event))
/* NOLINTBEGIN(bugprone-macro-parentheses): each is a term of a sum */
#define EVENT_IF_GROUP(x, id, name, group, source) +((uint64_t)(GROUP_##group == (x)) << EVENT_##id)
#define EVENT_IF_SOURCE(x, id, name, group, source)                                                \
    +((uint64_t)(SOURCE_##source == (x)) << EVENT_##id)
/* NOLINTEND(bugprone-macro-parentheses) */
#define EVENTS_OF_GROUP(group) (0 EVENT_TABLE(EVENT_IF_GROUP, GROUP_##group))
#define EVENTS_OF_SOURCE(source) (0 EVENT_TABLE(EVENT_IF_SOURCE, SOURCE_##source))
enum {
    EVENTS_CACHE = EVENTS_OF_GROUP(CACHE),
    EVENTS_BRANCHES = EVENTS_OF_GROUP(BRANCHES),
    EVENTS_WRITE_BACKS = EVENTS_OF_GROUP(WRITE_BACKS),
    EVENTS_USE = EVENTS_OF_GROUP(USE),
    EVENTS_WASTE = EVENTS_OF_GROUP(WASTE),
    /* These are charged when a line leaves a cache. A run has at most one of the two groups. */
    EVENTS_OF_LINES = EVENTS_USE | EVENTS_WASTE,
    EVENTS_BUS = EVENTS_OF_GROUP(BUS),
    EVENTS_MIX = EVENTS_OF_GROUP(MIX),
    EVENTS_STATIC = EVENTS_OF_SOURCE(STATIC),
    EVENTS_DERIVED = EVENTS_OF_SOURCE(DERIVED),
    EVENTS_WEIGHED = EVENTS_STATIC | EVENTS_DERIVED,
    EVENTS_CLOCKED = EVENTS_OF_SOURCE(CLOCK) | EVENTS_STATIC | EVENTS_OF_SOURCE(PROBE),
};
_Static_assert((EVENTS_CLOCKED & (EVENTS_CLOCKED + 1)) == 0, "the clocked events come first");
_Static_assert(((EVENTS_CLOCKED + 1 + EVENTS_DERIVED) & EVENTS_DERIVED) == 0, "then the derived");
_Static_assert(EVENTS_DERIVED == EVENTS_MIX, "the derived events are all on, or all off");
enum { DERIVED_EVENTS = __builtin_popcount(EVENTS_DERIVED) };

#define EVENTS_SYSTEM EVENTS_OF_GROUP(SYSTEM)
#define EVENTS_TIME EVENTS_OF_GROUP(TIME)
#define EVENTS_SAMPLED EVENTS_OF_SOURCE(SAMPLED)

#define EVENT_NAME(x, id, name, group, source) name,
static inline const char *event_name(enum engine_event event) {
    static const char *const names[] = {EVENT_TABLE(EVENT_NAME, 0)};
    return names[event];
}

static inline uint32_t events_count(uint64_t events) {
    uint32_t count = 0;
    for (; events; events &= events - 1)
        count++;
    return count;
}

/* The position of an event among those that are on. Costs are arrays by column. */
static inline uint32_t event_column(uint64_t events, enum engine_event event) {
    return events_count(events & (EVENT_BIT(event) - 1));
}
