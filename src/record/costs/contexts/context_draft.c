#include "record/costs/contexts/context_draft.h"

void context_draft_start(struct context_draft *draft, size_t columns) {
    if (!draft->nodes.key_size) {
        draft->nodes = table_make(sizeof(struct context_key), NODE_SELF + columns);
        draft->lines = table_make(sizeof(struct context_line), columns);
    }
    draft->nodes.count = draft->lines.count = draft->last_rows.count = 0;
    context_draft_add_node(draft, 0, 0);
}

void context_draft_free(struct context_draft *draft) {
    table_free(&draft->nodes);
    table_free(&draft->lines);
    VEC_FREE(&draft->last_rows);
}

int64_t *context_draft_line(struct context_draft *draft, struct context_line line) {
    while (draft->last_rows.count <= line.node)
        VEC_PUSH(&draft->last_rows, 0);
    uint32_t *last = &draft->last_rows.items[line.node];
    if (*last && context_lines(&draft->lines)[*last - 1].instruction == line.instruction)
        return table_values(&draft->lines, *last - 1);
    *last = (uint32_t)draft->lines.count + 1;
    return table_append_sized(&draft->lines, &line, sizeof line);
}
