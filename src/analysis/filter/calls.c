/* What a filter over stacks leaves of the calls: what their contexts keep, and a part of what is in
 * no context. */
#include "analysis/filter/filterer.h"

/* A value that the stacks place: a cost of one event, or a number of calls. */
struct placed_value {
    int64_t before, after;
    bool is_guessed;
};

static void add_placed(struct placed_value *sum, struct placed_value more) {
    *sum = (struct placed_value){saturated_sum(sum->before, more.before),
                                 saturated_sum(sum->after, more.after),
                                 sum->is_guessed || more.is_guessed};
}

static double part_left(struct placed_value placed) {
    return placed.before ? (double)placed.after / (double)placed.before : 0;
}

struct call_filter {
    struct filterer *f;
    const struct analysis *a;
    const struct stacks *from, *kept;
    const struct table *calls; /* the shape's */
    bool *ran_unrecorded;      /* by func: some of its calls from other functions got no context */

    /* Of the column at hand. */
    size_t column;
    struct arena scratch;
    struct placed_value *by_call, *by_func;
    struct splitter *splitters; /* by call: from what the arcs record to what is kept of it */
    uint8_t *guesses;           /* by call: an enum call_guess, for costs too */
};

static void survey(struct call_filter *c) {
    const struct stack_shape *shape = c->from->shape;
    size_t events = c->a->event_count, event = c->column - ARC_INCLUSIVE;
    c->by_call = arena_alloc(&c->scratch, c->calls->count, sizeof *c->by_call);
    c->by_func = arena_alloc(&c->scratch, c->a->profile->funcs.count, sizeof *c->by_func);
    c->splitters = arena_alloc(&c->scratch, c->calls->count, sizeof *c->splitters);
    c->guesses = arena_alloc(&c->scratch, c->calls->count, sizeof *c->guesses);
    for (size_t context = 1; context < shape->count; context++) {
        struct placed_value placed = {c->from->calls[context], c->kept->calls[context], false};
        if (c->column != ARC_CALLS)
            placed = (struct placed_value){c->from->totals[context * events + event],
                                           c->kept->totals[context * events + event],
                                           event_set_has(c->kept->total_guesses[context], event)};
        add_placed(&c->by_func[shape->funcs[context].index], placed);
        if (shape->entered_by[context] != NO_ROW)
            add_placed(&c->by_call[shape->entered_by[context]], placed);
    }
    for (size_t row = 0; row < c->a->calls.count; row++)
        c->splitters[c->from->call_of_call[row]].whole +=
            table_values(&c->a->calls, row)[c->column];
}

/* Folded recursion runs in the contexts of both its ends, so it is kept as far as they are. */
static double part_of_unplaced(const struct call_filter *c, const struct filter_parts *parts,
                               const struct site *call, bool *is_guess) {
    const uint32_t *components = c->a->state->recursion.components.of_node;
    struct placed_value caller = c->by_func[call->func.index],
                        callee = c->by_func[call->callee.index];
    double by_contexts = caller.before && !caller.after ? 0 : part_left(callee);
    double by_arcs =
        filter_kept(c->f, c->column == ARC_CALLS ? filter_part_of_count(c->f, parts, call)
                                                 : filter_part_of_call(c->f, parts, call));
    bool in_cycle =
        components[holder_of(c->a, call->func)] == components[holder_of(c->a, call->callee)];
    bool may_be_either =
        in_cycle && callee.before && c->from->shape->unrecorded_before &&
        (call->func.index != call->callee.index || c->ran_unrecorded[call->callee.index]);
    double part = callee.before && stacks_is_folded(c->a, call) ? by_contexts : by_arcs;
    *is_guess = is_fraction(part) || (in_cycle && part > 0 && callee.is_guessed);
    *is_guess |= may_be_either && by_arcs != by_contexts;
    return part;
}

/* A context's calls take in the recursive ones that stay in it, so it may have more than its arc.
 * By func, these are the counts of such calls. */
static struct placed_value *count_folded_calls(struct call_filter *c) {
    struct placed_value *folded =
        arena_alloc(&c->scratch, c->a->profile->funcs.count, sizeof *folded);
    for (size_t call = 0; call < c->calls->count; call++) {
        struct placed_value placed = c->by_call[call];
        int64_t recorded = c->splitters[call].whole;
        if (placed.before > recorded)
            add_placed(
                &folded[site_at(c->calls, call)->callee.index],
                (struct placed_value){placed.before - recorded,
                                      placed.after - scaled(recorded, placed.after, placed.before),
                                      placed.after && placed.after != placed.before});
    }
    return folded;
}

static void filter_column(struct call_filter *c, const struct filter_parts *parts) {
    const struct placed_value *folded = c->column == ARC_CALLS ? count_folded_calls(c) : NULL;
    for (size_t row = 0; row < c->calls->count; row++) {
        const struct site *call = site_at(c->calls, row);
        struct splitter *splitter = &c->splitters[row];
        struct placed_value placed = c->by_call[row];
        int64_t unplaced = saturated_sum(splitter->whole, -placed.before);
        bool is_guess = false;
        if (unplaced <= 0) {
            splitter->amount =
                placed.after ? scaled(splitter->whole, placed.after, placed.before) : 0;
            c->guesses[row] = unplaced && is_partial(splitter) ? CALLS_GUESSED_BY_ARC : CALLS_EXACT;
        } else if (folded && call->func.index == call->callee.index &&
                   folded[call->func.index].before == unplaced) {
            splitter->amount = placed.after + folded[call->func.index].after;
            c->guesses[row] =
                folded[call->func.index].is_guessed ? CALLS_GUESSED_BY_ARC : CALLS_EXACT;
        } else {
            double part = part_of_unplaced(c, parts, call, &is_guess);
            splitter->amount = saturated_sum(placed.after, filter_scale(unplaced, part));
        }
        if (c->column != ARC_CALLS) {
            event_set event = event_set_if(true, c->column - ARC_INCLUSIVE);
            is_guess |= c->from->unplaced_guesses && c->from->unplaced_guesses[row] & event;
            c->kept->unplaced_guesses[row] |= is_guess ? event : 0;
        }
        c->guesses[row] = is_guess || placed.is_guessed ? CALLS_GUESSED : c->guesses[row];
    }
}

/* Deals what is kept of each call to its rows, which differ in their recursion levels. */
static void deal_column(struct call_filter *c) {
    const struct analysis *a = c->a;
    struct guesses *guesses = &c->f->guesses;
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        struct splitter *splitter = &c->splitters[c->from->call_of_call[row]];
        uint8_t guess = c->guesses[c->from->call_of_call[row]];
        int64_t value = table_values(&a->calls, row)[c->column];
        c->f->calls[row * a->calls.width + c->column] = take(splitter, value);
        if (c->column == ARC_CALLS) {
            guesses->call_counts[row] =
                MAX(guess, splitter->amount ? (uint8_t)call_count_guess(a, row) : 0);
            continue;
        }
        size_t event = c->column - ARC_INCLUSIVE;
        bool was_guess = splitter->amount && event_set_has(call_guesses(a, row), event);
        guesses->calls[row] |= event_set_if(guess || was_guess, event);
        if (is_partial(splitter) && value != splitter->whole)
            guesses->levels[holder_of(a, call->func)] =
                guesses->levels[holder_of(a, call->callee)] = true;
    }
}

void filter_calls(struct filterer *f, const struct stacks *kept, const struct filter_parts *parts) {
    struct call_filter c = {f, f->from, f->from->state->stacks, kept, .calls = &kept->shape->calls};
    c.ran_unrecorded = arena_alloc(&f->scratch, c.a->profile->funcs.count, sizeof(bool));
    for (size_t i = 0; i < c.calls->count * c.a->event_count; i++) {
        size_t row = i / c.a->event_count;
        const struct site *call = site_at(c.calls, row);
        bool is_unplaced = c.from->unplaced_calls[i] ||
                           (c.from->unplaced_guesses && c.from->unplaced_guesses[row]);
        c.ran_unrecorded[call->callee.index] |= is_unplaced && !stacks_is_folded(c.a, call);
    }
    for (; c.column < f->from->calls.width; c.column++) {
        survey(&c);
        filter_column(&c, &parts[c.column == ARC_CALLS ? 0 : c.column - ARC_INCLUSIVE]);
        deal_column(&c);
        arena_free(&c.scratch);
    }
}
