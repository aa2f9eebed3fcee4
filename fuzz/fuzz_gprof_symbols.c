/* The gprof drop-in's own ways to a table of routines. The input is a binary; or else the output of
 * nm (-S), a form feed, and a map of object files (-R). */
#include "harness.h"

#include "compat/gprof/object_map.h"

#include <assert.h>

static void check_search(const struct routine_table *r) {
    for (size_t i = 0; i < r->list.count; i++) {
        uint32_t found = routines_find(r, r->list.items[i].address);
        assert(found == NO_ROUTINE || found < r->list.count);
    }
}

static void read_binary(struct routine_table *r, struct binary *b,
                        const struct routine_rules *rules, bool by_line) {
    struct error err;
    if (routines_read_elf(r, b, rules, &err))
        routines_locate(r, b, by_line);
}

static void read_texts(struct routine_table *r, const uint8_t *data, size_t size,
                       const struct routine_rules *rules) {
    const uint8_t *feed = memchr(data, '\f', size);
    size_t listing_size = feed ? (size_t)(feed - data) : size;
    struct error err;
    if (!routines_read_listing(r, fuzz_file(data, listing_size), NULL, rules, &err) || !feed)
        return;
    struct object_map map;
    if (object_map_read(&map, fuzz_file(feed + 1, size - listing_size - 1), &err))
        object_map_apply(&map, r);
    object_map_free(&map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The length chooses the options, so that a seed can be a plain file. */
    const struct routine_rules rules = {size & 1, size & 2, size & 4, size & 8, size & 16};
    struct error err;
    struct routine_table r;
    routines_init(&r);
    struct binary *b = binary_open_image(data, size, "image", &err);
    if (b)
        read_binary(&r, b, &rules, size & 32);
    else
        read_texts(&r, data, size, &rules);
    check_search(&r);
    routines_free(&r);
    binary_close(b);
    return 0;
}
