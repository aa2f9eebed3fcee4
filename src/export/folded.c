#include "export/export.h"

#include "base/text.h"
#include "formats/stack_input.h"

/* Frames that differ only in their lines are one here. */
struct named_frame {
    uint32_t parent;
    str_id name;
};

static str_id frame_name(struct strings *names, struct buffer *scratch, const char *name) {
    scratch->count = 0;
    text_append_printable(scratch, name);
    for (size_t i = 0; i < scratch->count; i++)
        if (scratch->items[i] == ';') /* as in Rust's [u8; 4] */
            scratch->items[i] = ',';
    return strings_intern(names, buffer_text(scratch), scratch->count);
}

static struct table join_frames(const struct call_tree *tree, const struct analysis *a,
                                struct strings *names) {
    struct buffer scratch = {0};
    str_id *of_node = xcalloc(a->nodes.count, sizeof *of_node);
    for (size_t node = 0; node < a->nodes.count; node++)
        of_node[node] = frame_name(names, &scratch, a->nodes.items[node].name);
    struct table joined = table_make(sizeof(struct named_frame), 1);
    table_intern(&joined, &(struct named_frame){0});
    uint32_t *rows = xcalloc(tree->nodes.count, sizeof *rows);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *t = &tree->nodes.items[i];
        rows[i] = rows[t->parent];
        if (t->node != NODE_LINE) {
            str_id name = t->node == NODE_UNRECORDED ? frame_name(names, &scratch, UNRECORDED_NAME)
                                                     : of_node[t->node];
            rows[i] = table_intern(&joined, &(struct named_frame){rows[i], name});
        }
        *table_values(&joined, rows[i]) += t->self;
    }
    free(rows);
    free(of_node);
    buffer_free(&scratch);
    return joined;
}

enum stack_accuracy export_folded(FILE *out, const struct analysis *a,
                                  const struct export_options *options) {
    struct call_tree tree;
    enum stack_accuracy accuracy = export_stacks(&tree, a, options->event, false);
    struct strings names;
    strings_init(&names);
    struct table frames = join_frames(&tree, a, &names);
    VEC(str_id) stack = {0};
    for (uint32_t leaf = 1; leaf < frames.count; leaf++) {
        if (!*table_values(&frames, leaf))
            continue;
        for (uint32_t row = leaf; row;) {
            const struct named_frame *frame = table_key(&frames, row);
            VEC_PUSH(&stack, frame->name);
            row = frame->parent;
        }
        /* The format has no comments, and a frame stays in sight in the flame graph. */
        if (accuracy == STACKS_ESTIMATED)
            fputs(ESTIMATED_STACKS_MARK ";", out);
        while (stack.count) {
            fputs(strings_text(&names, stack.items[--stack.count]), out);
            fputc(stack.count ? ';' : ' ', out);
        }
        fprintf(out, "%lld\n", (long long)*table_values(&frames, leaf));
    }
    VEC_FREE(&stack);
    table_free(&frames);
    call_tree_free(&tree);
    strings_free(&names);
    return accuracy;
}
