#include "export/export.h"

enum stack_accuracy export_stacks(struct call_tree *tree, const struct analysis *a, size_t event,
                                  bool shows_lines) {
    call_tree_build(tree, a, (struct tree_options){.event = event, .by_line = true});
    if (tree->from_stacks ? a->profile->events[event].inclusive == ACCURACY_ESTIMATED
                          : a->calls.count > 0)
        return STACKS_ESTIMATED;
    for (size_t i = 0; tree->from_stacks && i < tree->nodes.count; i++)
        if (tree->nodes.items[i].node == NODE_LINE
                ? shows_lines && tree->nodes.items[i].self_estimated
                : tree->nodes.items[i].estimated)
            return STACKS_INLINING_SHARED;
    return STACKS_RECORDED;
}
