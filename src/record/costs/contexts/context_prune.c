/* Pruning closes a node: all below it becomes one leaf that holds their cost. The node's own calls
 * and inclusive cost stay exact, and so do those of every node whose ancestors were never closed.
 *
 * Each node has a price, as a share of the whole cost. A node stays open if what is kept below it
 * explains more cost than the price of those nodes. That is the best tree of its size, and the
 * price is raised until the tree is small enough. */
#include "record/costs/contexts/context_tree.h"

#include "protocol/events.h"

enum { MOST_TRIES = 10, MOST_STEP = 16 };

struct node_worth {
    union {
        float share;    /* of the cost, over all events, that its own line in a stack explains */
        uint32_t moved; /* once the nodes have been closed: where it has gone */
    };
    float gain;    /* of keeping it open, less the price of what is below */
    uint32_t kept; /* nodes below it, if it stays open */
};

static void weigh(const struct context_tree *tree, struct node_worth *worth) {
    size_t columns = tree->lines.width;
    float scales[EVENT_KINDS];
    for (size_t column = 0; column < columns; column++) {
        double total = 1;
        for (size_t node = 1; node < tree->nodes.count; node++)
            total += (double)MAX(table_values(&tree->nodes, node)[NODE_SELF + column], 0);
        scales[column] = (float)(1 / total);
    }
    for (size_t node = 0; node < tree->nodes.count; node++) {
        const int64_t *self = table_values(&tree->nodes, node) + NODE_SELF;
        float share = 0;
        for (size_t column = 0; column < columns; column++)
            share += (float)MAX(self[column], 0) * scales[column];
        worth[node] =
            (struct node_worth){.share = share * (float)(context_tree_key(tree, node).arc != 0)};
    }
}

/* A closed node still has one child. */
static bool stays_open(const struct node_worth *worth, float price) {
    return worth->gain >= -price;
}

/* Returns how many nodes would be left. */
static size_t try_price(const struct context_tree *tree, struct node_worth *worth, float price) {
    for (size_t node = tree->nodes.count; --node;) { /* with no branch to mispredict */
        const struct node_worth own = worth[node];
        struct node_worth *parent = &worth[context_tree_key(tree, node).parent];
        parent->gain += own.share - price + MAX(own.gain, -price);
        parent->kept += 2 + ((own.kept - 1) & -(uint32_t)stays_open(&own, price));
    }
    return stays_open(worth, price) ? worth->kept : 1;
}

/* A node that is closed stays unrecorded, so the price must leave nearly `limit` nodes. Very many
 * may be worth the same, and then none does. */
static float find_price(const struct context_tree *tree, struct node_worth *worth, size_t limit,
                        bool is_last) {
    size_t enough = limit - limit / (is_last ? 32 : 6);
    float price = tree->price > 0 ? tree->price : 0.125F / (float)tree->nodes.count, low = 0,
          high = 0;
    for (int tries = 1;; tries++) {
        size_t left = try_price(tree, worth, price);
        if (left <= limit && (left >= enough || tries >= MOST_TRIES))
            return price;
        for (size_t node = 0; node < tree->nodes.count; node++)
            worth[node] = (struct node_worth){.share = worth[node].share};
        *(left > limit ? &low : &high) = price;
        /* The number of nodes goes roughly with the inverse root of the price. */
        float excess = (float)left / ((float)(limit + enough) / 2);
        price *= MIN(excess * excess, MOST_STEP);
        if (high > 0 && tries >= MOST_TRIES)
            price = high;
        else if (high > 0 && (price <= low || price >= high || tries >= MOST_TRIES / 2))
            price = (low + high) / 2;
        else if (tries >= MOST_TRIES / 2)
            price = MAX(price, 1.5F * low);
    }
}

/* Nodes keep their order, so none moves up. The first child of a closed node becomes its leaf. */
static void close_nodes(struct context_tree *tree, struct node_worth *worth, float price) {
    struct table *nodes = &tree->nodes;
    struct context_key *keys = context_keys(nodes);
    uint32_t count = 1;
    worth[0].moved = worth[0].kept = 0; /* from here on `kept` is its leaf, once it has one */
    for (size_t node = 1; node < nodes->count; node++) {
        struct context_key key = keys[node];
        struct node_worth *own = &worth[node], *parent = &worth[key.parent];
        if (parent->kept) {
            own->moved = own->kept = parent->kept;
            context_add_self(nodes, own->moved, table_values(nodes, node) + NODE_SELF, 1);
            continue;
        }
        bool is_kept = stays_open(parent, price);
        own->moved = count++;
        own->kept = 0;
        keys[own->moved] = (struct context_key){parent->moved, is_kept ? key.arc : 0};
        memmove(table_values(nodes, own->moved), table_values(nodes, node),
                nodes->width * sizeof(int64_t));
        if (!is_kept) {
            parent->kept = own->kept = own->moved;
            table_values(nodes, own->moved)[NODE_CALLS] = 0;
        }
    }
    nodes->count = count;
}

static void keep_lines(struct context_tree *tree, const struct node_worth *worth) {
    struct table *lines = &tree->lines;
    struct context_line *keys = context_lines(lines);
    size_t count = 0;
    for (size_t row = 0; row < lines->count; row++) {
        struct context_line line = {worth[keys[row].node].moved, keys[row].instruction};
        if (!context_tree_key(tree, line.node).arc)
            continue;
        keys[count] = line;
        memmove(table_values(lines, count++), table_values(lines, row),
                lines->width * sizeof(int64_t));
    }
    lines->count = count;
}

void context_tree_prune(struct context_tree *tree, size_t limit, bool is_last) {
    if (tree->nodes.count <= limit + 1)
        return;
    /* The finders are of no more use, and fresh memory is slow to get. */
    struct node_worth *worth =
        xreallocarray(tree->node_finder.words, tree->nodes.count, sizeof *worth);
    tree->line_finder.size = 0;
    weigh(tree, worth);
    float price = find_price(tree, worth, limit, is_last);
    tree->price = price;
    close_nodes(tree, worth, price);
    keep_lines(tree, worth);
    tree->node_finder = (struct row_finder){.words = (void *)worth};
}
