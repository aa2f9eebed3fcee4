/* Flame graphs, as tables of rows keyed by function and parent frame. Row 0 is the root, and
 * parents come before their children. */
#pragma once

#include "analysis/stacks/tree.h"
#include "render/html/document.h"

/* Makes a table with only the root. */
struct table flame_make(size_t side_count);

/* Adds one side's tree, once. `ids` gives the page's number for each node of its analysis. With
 * `mine_only`, a library's frames are left out and their cost goes to the frame above. */
void flame_add_tree(struct table *flame, const struct document *doc, size_t side,
                    const struct call_tree *tree, const uint32_t *ids, bool mine_only);

/* Both keep about `budget` frames, and sum each frame's other children in one FUNC_PRUNED frame. */
struct table flame_prune(const struct table *flame, size_t budget);
/* The functions that have self cost come below the root, and their callers below them. */
struct table flame_invert(const struct table *flame, size_t budget);
