#include "symbols/spans.h"

#include "symbols/sort.h"

/* The first span from `at` on that no range has claimed, by union-find. */
static size_t next_free(size_t *links, size_t at) {
    for (; links[at] != at; at = links[at])
        links[at] = links[links[at]];
    return at;
}

static span_list cut_at_ends(const struct labelled_range *ranges, size_t count) {
    span_list spans = {0};
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(&spans, (struct labelled_span){.address = ranges[i].start});
        VEC_PUSH(&spans, (struct labelled_span){.address = ranges[i].end});
    }
    VEC_SORT_BY_ADDRESS(&spans);
    size_t kept = 0;
    for (size_t i = 0; i < spans.count; i++)
        if (!kept || spans.items[i].address != spans.items[kept - 1].address)
            spans.items[kept++] = spans.items[i];
    spans.count = kept;
    return spans;
}

span_list spans_make(const struct labelled_range *ranges, size_t count) {
    span_list spans = cut_at_ends(ranges, count);
    size_t *links = xreallocarray(NULL, spans.count + 1, sizeof *links);
    for (size_t i = 0; i < spans.count; i++)
        links[i] = i;
    while (count--) {
        size_t at = VEC_COUNT_UP_TO(&spans, ranges[count].start) - 1;
        while (spans.items[at = next_free(links, at)].address < ranges[count].end) {
            spans.items[at].label = ranges[count].label;
            links[at] = at + 1;
        }
    }
    free(links);
    return spans;
}
