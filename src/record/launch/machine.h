/* The processor that a program is shown, and the caches that are simulated for it. */
#pragma once

#include "cpu/host.h"
#include "record/session/recorder.h"

enum { CPU_UNCHOSEN = -1 };

#define REPEATABLE_NOTICE                                                                          \
    "With --repeatable the program's random numbers are not real, so keep no key or token that "   \
    "it makes. Clocks, process ids and the order of threads can still differ between runs."

/* What the command line said. A geometry of size 0 was not given. */
struct machine_choice {
    int cpu; /* an enum cpu_level, or CPU_UNCHOSEN */
    bool repeatable;
    struct cache_geometry i1, d1, ll;
};

/* Reads "SIZE,WAYS,LINE". */
bool machine_parse_geometry(const char *text, struct cache_geometry *geometry, struct error *err);

/* Fills in what was not given, and sets all of it in `config`, whose events are already chosen. It
 * also reads ARCPROF_CODE_CACHE. Fails if this processor is below the level. */
bool machine_configure(const struct machine_choice *choice, struct engine_config *config,
                       struct error *err);
/* Turns off address randomisation for this process and its children. Returns NULL, or a sentence
 * that says why it stays on. */
const char *machine_fix_addresses(void);

/* "32768 B, 64 B, 8-way associative", to be freed. */
char *machine_describe_cache(struct cache_geometry geometry);
/* Adds the facts cpu, cpu_level, tunables and repeatable, and a desc for each simulated cache. */
void machine_add_facts(struct profile *p, const struct engine_config *config);
