#include "base/order/priority_queue.h"

int weighted_compare(const void *left, const void *right) {
    const struct weighted *l = left, *r = right;
    return l->weight != r->weight ? COMPARE(r->weight, l->weight) : COMPARE(l->item, r->item);
}

void heap_push(struct heap *heap, int64_t weight, uint32_t item) {
    struct weighted added = {weight, item};
    VEC_PUSH(heap, added);
    size_t at = heap->count - 1;
    for (; at && weighted_compare(&added, &heap->items[(at - 1) / 2]) < 0; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = added;
}

struct weighted heap_pop(struct heap *heap) {
    struct weighted *items = heap->items;
    struct weighted top = items[0], last = items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && weighted_compare(&items[child + 1], &items[child]) < 0;
        if (weighted_compare(&last, &items[child]) <= 0)
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}
