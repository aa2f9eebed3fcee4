#include "record/launch/machine.h"

#include <stdio.h>
#include <sys/personality.h>

enum { MIN_LINE = 16, MAX_LINE = 4096, MAX_CACHE_SIZE = 1 << 30, MAX_HOST_CACHES = 8 };

static const struct cache_geometry fixed_l1 = {32768, 8, 64}, fixed_ll = {8388608, 16, 64};

struct level_name {
    char text[CPU_NAME_SIZE];
};

static struct level_name name_of_level(unsigned level) {
    const char *at = cpu_level_names;
    while (level--)
        at = strchr(at, '|') + 1;
    struct level_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(at, "|"), at);
    return name;
}

static bool is_power_of_two(uint64_t n) {
    return n && !(n & (n - 1));
}

static const char *flaw_of(uint64_t size, uint64_t ways, uint64_t line) {
    if (size > MAX_CACHE_SIZE)
        return "the size is above 1 GiB";
    if (line < MIN_LINE || line > MAX_LINE || !is_power_of_two(line))
        return "the line size is not a power of two from 16 to 4096";
    if (!ways || ways > size || size % (ways * line) || !is_power_of_two(size / (ways * line)))
        return "the number of sets, size / (ways * line), is not a power of two";
    return NULL;
}

bool machine_parse_geometry(const char *text, struct cache_geometry *geometry, struct error *err) {
    uint64_t numbers[3] = {0};
    const char *flaw = NULL, *at = text;
    for (size_t i = 0; i < COUNT_OF(numbers) && !flaw; i++) {
        char *end;
        numbers[i] = strtoull(at, &end, 10);
        if (*at < '0' || *at > '9' || *end != (i + 1 < COUNT_OF(numbers) ? ',' : '\0'))
            flaw = "it is not three numbers";
        at = end + 1;
    }
    flaw = flaw ? flaw : flaw_of(numbers[0], numbers[1], numbers[2]);
    *geometry = (struct cache_geometry){numbers[0], numbers[1], numbers[2]};
    if (!flaw)
        return true;
    error_set_cause(err, "'%s' is not a cache: %s", text, flaw);
    return error_set_remedy(err, "give its size in bytes, its ways and its line, as in 32768,8,64");
}

static const char *read_property(unsigned cache, const char *name, char text[32]) {
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%u/%s", cache, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(text, 32, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return text;
}

static uint64_t read_number(unsigned cache, const char *name) {
    char text[32];
    return strtoull(read_property(cache, name, text), NULL, 10);
}

/* As in Callgrind, an odd number of sets is rounded down, and the ways make up for it. */
static void read_host_caches(struct engine_config *config) {
    for (unsigned cache = 0; cache < MAX_HOST_CACHES; cache++) {
        uint64_t sets = read_number(cache, "number_of_sets");
        uint64_t ways = read_number(cache, "ways_of_associativity");
        uint64_t line = read_number(cache, "coherency_line_size");
        if (!sets)
            continue;
        uint64_t even_sets = 1ULL << (63 - __builtin_clzll(sets));
        ways = (ways * sets + even_sets / 2) / even_sets;
        if (flaw_of(even_sets * ways * line, ways, line))
            continue;
        char type[32];
        struct cache_geometry *which = read_number(cache, "level") > 1              ? &config->ll
                                       : *read_property(cache, "type", type) == 'I' ? &config->i1
                                                                                    : &config->d1;
        *which = (struct cache_geometry){even_sets * ways * line, ways, line};
    }
}

/* Tests use these to make rare events common. 0 is the engine's own choice. */
static uint32_t tuning(const char *variable) {
    const char *text = getenv(variable);
    return text ? (uint32_t)strtoul(text, NULL, 0) : 0;
}

bool machine_configure(const struct machine_choice *choice, struct engine_config *config,
                       struct error *err) {
    config->repeatable = choice->repeatable;
    config->cpu_level = choice->cpu != CPU_UNCHOSEN ? (enum cpu_level)choice->cpu
                        : choice->repeatable        ? (enum cpu_level)cpu_highest_level()
                                                    : CPU_NATIVE;
    if (config->cpu_level != CPU_NATIVE && config->cpu_level > cpu_highest_level()) {
        error_set_cause(err, "this processor lacks instructions of %s",
                        name_of_level(config->cpu_level).text);
        return error_set_remedy(err, "use --cpu=%s, or a newer machine",
                                name_of_level(cpu_highest_level()).text);
    }
    config->i1 = config->d1 = fixed_l1;
    config->ll = fixed_ll;
    if (config->events & EVENTS_CACHE && config->cpu_level == CPU_NATIVE && !config->repeatable)
        read_host_caches(config);
    config->i1 = choice->i1.size ? choice->i1 : config->i1;
    config->d1 = choice->d1.size ? choice->d1 : config->d1;
    config->ll = choice->ll.size ? choice->ll : config->ll;
    if (config->events & EVENTS_USE &&
        (config->i1.line != config->ll.line || config->d1.line != config->ll.line)) {
        error_set_cause(err, "--cacheuse needs lines of one size in all three caches");
        return error_set_remedy(err, "give --I1, --D1 and --LL the same last number");
    }
    config->code_cache_size = tuning("ARCPROF_CODE_CACHE");
    config->layout_after = tuning("ARCPROF_LAYOUT_AFTER");
    config->context_entries = tuning("ARCPROF_CONTEXT_ENTRIES");
    return true;
}

const char *machine_fix_addresses(void) {
    int persona = personality(0xffffffff);
    if (persona >= 0 &&
        (persona & ADDR_NO_RANDOMIZE || personality((unsigned)persona | ADDR_NO_RANDOMIZE) >= 0))
        return NULL;
    return "This system forbids turning address randomisation off, so counts that depend on "
           "addresses can still differ between runs.";
}

char *machine_describe_cache(struct cache_geometry geometry) {
    if (geometry.ways == 1)
        return xasprintf("%u B, %u B, direct-mapped", geometry.size, geometry.line);
    return xasprintf("%u B, %u B, %u-way associative", geometry.size, geometry.line, geometry.ways);
}

void machine_add_facts(struct profile *p, const struct engine_config *config) {
    char model[CPU_NAME_SIZE];
    cpu_read_model(model);
    if (*model)
        profile_add_fact(p, "cpu", "%s", model);
    profile_add_fact(p, "cpu_level", "%s", name_of_level(config->cpu_level).text);
    const char *tunables = getenv("GLIBC_TUNABLES");
    if (tunables)
        profile_add_fact(p, "tunables", "%s", tunables);
    if (config->repeatable)
        profile_add_fact(p, "repeatable", "yes");
    const struct cache_geometry caches[] = {config->i1, config->d1, config->ll};
    for (size_t i = 0; config->events & EVENTS_CACHE && i < COUNT_OF(caches); i++) {
        char *text = machine_describe_cache(caches[i]);
        profile_add_fact(p, "desc", "%.2s cache: %s", &"I1D1LL"[2 * i], text);
        free(text);
    }
}
