#include "base/order/priority_queue.h"

int weighted_compare(const void *left, const void *right) {
    const struct weighted *l = left, *r = right;
    return l->weight != r->weight ? COMPARE(r->weight, l->weight) : COMPARE(l->item, r->item);
}

void priority_queue_push(struct priority_queue *queue, int64_t weight, uint32_t item) {
    struct weighted added = {weight, item};
    VEC_PUSH(queue, added);
    size_t at = queue->count - 1;
    for (; at && weighted_compare(&added, &queue->items[(at - 1) / 2]) < 0; at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = added;
}

struct weighted priority_queue_pop(struct priority_queue *queue) {
    struct weighted *items = queue->items;
    struct weighted top = items[0], last = items[--queue->count];
    size_t at = 0;
    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->count && weighted_compare(&items[child + 1], &items[child]) < 0;
        if (weighted_compare(&last, &items[child]) <= 0)
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}
