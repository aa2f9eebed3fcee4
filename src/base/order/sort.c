#include "base/order/sort.h"

#include "base/alloc.h"

#include <string.h>

struct sorter {
    id_comparer *compare;
    const void *context;
    uint32_t *scratch; /* holds half of the ids */
};

static void merge_sort(const struct sorter *s, uint32_t *ids, size_t count) {
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(s, ids, half);
    merge_sort(s, ids + half, count - half);
    memcpy(s->scratch, ids, half * sizeof *ids);
    for (size_t left = 0, right = half, next = 0; left < half;) {
        if (right == count || s->compare(s->context, s->scratch[left], ids[right]) <= 0)
            ids[next++] = s->scratch[left++];
        else
            ids[next++] = ids[right++];
    }
}

void sort_ids(uint32_t *ids, size_t count, id_comparer *compare, const void *context) {
    uint32_t small[64];
    uint32_t *large = count / 2 > COUNT_OF(small) ? xmalloc(count / 2 * sizeof *ids) : NULL;
    merge_sort(&(struct sorter){compare, context, large ? large : small}, ids, count);
    free(large);
}

uint32_t *sort_range(size_t count, id_comparer *compare, const void *context) {
    uint32_t *ids = xcalloc(count + 1, sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)i;
    sort_ids(ids, count, compare, context);
    return ids;
}
