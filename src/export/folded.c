#include "export/export.h"

#include "base/text.h"
#include "export/stack_set.h"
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

static struct table join_frames(const struct stack_set *set, const struct analysis *a, size_t event,
                                struct strings *names) {
    struct buffer scratch = {0};
    str_id *of_node = xcalloc(a->nodes.count, sizeof *of_node);
    for (size_t node = 0; node < a->nodes.count; node++)
        of_node[node] = frame_name(names, &scratch, a->nodes.items[node].name);
    struct table joined = table_make(sizeof(struct named_frame), 1);
    table_intern(&joined, &(struct named_frame){0});
    uint32_t *rows = xcalloc(set->frames.count, sizeof *rows);
    for (size_t i = 1; i < set->frames.count; i++) {
        const struct stack_frame *frame = stack_set_frame(set, i);
        rows[i] =
            table_intern(&joined, &(struct named_frame){rows[frame->parent], of_node[frame->node]});
        *table_values(&joined, rows[i]) += table_values(&set->frames, i)[event];
    }
    free(rows);
    free(of_node);
    buffer_free(&scratch);
    return joined;
}

bool export_folded(FILE *out, const struct analysis *a, const struct export_options *options) {
    struct stack_set set = stack_set_build(a, (event_set)1 << options->event);
    struct strings names;
    strings_init(&names);
    struct table frames = join_frames(&set, a, options->event, &names);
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
        if (set.is_estimated)
            fputs(ESTIMATED_STACKS_MARK ";", out);
        while (stack.count) {
            fputs(strings_text(&names, stack.items[--stack.count]), out);
            fputc(stack.count ? ';' : ' ', out);
        }
        fprintf(out, "%lld\n", (long long)*table_values(&frames, leaf));
    }
    VEC_FREE(&stack);
    table_free(&frames);
    table_free(&set.frames);
    strings_free(&names);
    return set.is_estimated;
}
