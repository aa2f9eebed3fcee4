#include "model/caches.h"

#include <inttypes.h>

/* Reads the next number of a text, and steps past it. */
static int64_t next_number(const char **text) {
    char *end;
    int64_t number = strtoll(*text + strcspn(*text, "0123456789"), &end, 10);
    *text = end;
    return number;
}

/* Valgrind's words, and ours: "D1 cache: 32768 B, 64 B, 8-way associative", or "direct-mapped". */
size_t profile_caches(const struct profile *p, struct cache_info *caches) {
    static const char word[] = " cache:";
    size_t count = 0;
    for (size_t i = 0; i < p->facts.count && count < MAX_CACHES; i++) {
        const char *text = profile_text(p, p->facts.items[i].value), *rest = strstr(text, word);
        if (strcmp(profile_text(p, p->facts.items[i].key), "desc") != 0 || rest != text + 2)
            continue;
        struct cache_info cache = {.name = {text[0], text[1]}};
        cache.bytes = next_number(&rest);
        cache.line_bytes = next_number(&rest);
        cache.ways = next_number(&rest);
        cache.ways = MAX(cache.ways, 1);
        size_t known = 0;
        while (known < count && strcmp(caches[known].name, cache.name) != 0)
            known++;
        if (cache.bytes > 0 && known == count)
            caches[count++] = cache;
    }
    return count;
}

char *profile_compare_caches(const struct profile *first, const struct profile *second) {
    struct cache_info firsts[MAX_CACHES], seconds[MAX_CACHES];
    size_t first_count = profile_caches(first, firsts),
           second_count = profile_caches(second, seconds);
    for (const struct cache_info *a = firsts; a < firsts + first_count; a++)
        for (const struct cache_info *b = seconds; b < seconds + second_count; b++)
            if (strcmp(a->name, b->name) == 0 &&
                (a->bytes != b->bytes || a->ways != b->ways || a->line_bytes != b->line_bytes))
                return xasprintf("%s: %" PRId64 ",%" PRId64 ",%" PRId64 ", then %" PRId64
                                 ",%" PRId64 ",%" PRId64,
                                 a->name, a->bytes, a->ways, a->line_bytes, b->bytes, b->ways,
                                 b->line_bytes);
    return NULL;
}
