#include "render/arithmetic.h"

/* Takes the largest of the counts away, and returns its place; -1 when none is left. */
static int take_largest(int64_t *counts, int size) {
    int largest = 0;
    for (int i = 1; i < size; i++)
        largest = counts[i] > counts[largest] ? i : largest;
    if (counts[largest] <= 0)
        return -1;
    counts[largest] = 0;
    return largest;
}

const char *loop_arithmetic_text(struct arena *arena, const struct loop_arithmetic *work) {
    struct loop_arithmetic left = *work;
    const char *text = work->is_known ? "" : "code not at hand", *joint = "";
    for (int i; (i = take_largest(left.by_width, VECTOR_WIDTHS)) >= 0; joint = "+")
        text = i ? arena_printf(arena, "%s%s%u", text, joint, vector_width_bits((size_t)i))
                 : arena_printf(arena, "%s%sscalar", text, joint);
    joint = " ";
    for (int i; (i = take_largest(left.by_precision, PRECISIONS)) >= 0; joint = "+")
        text = arena_printf(arena, "%s%s%s", text, joint, precision_name(i));
    return text;
}
