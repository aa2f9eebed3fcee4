/* Writes the source listings of one view: each function's, and one for each inlined call that
 * unfolds. The costliest come first, and each is written whole or not at all. */
#include "base/order/priority_queue.h"
#include "render/amount.h"
#include "render/html/document.h"
#include "views/functions.h"
#include "views/source/lines.h"

enum { LISTING_ROWS = 150000 }; /* lines and calls */

#define NO_LISTING UINT32_MAX

/* A listing that is yet to be written: a function's, or that of a call in a written one. */
struct pending {
    uint32_t outer;    /* in `written`; NO_LISTING for a function's */
    uint32_t item;     /* the function, or the call's number in `outer` */
    uint32_t call_row; /* in the page's table of calls */
};

struct listing_writer {
    struct slice *slice;
    struct columns listings, lines, calls;
    VEC(struct listing) written; /* those with calls that unfold */
    VEC(struct pending) pending;
    struct priority_queue costliest; /* of `pending` */
    VEC(struct source_line) gone;    /* the lines that only OLD has */
    loop_mark_list loops;
    VEC(struct waste) wastes;
};

static void add_pending(struct listing_writer *w, int64_t rank, struct pending pending) {
    priority_queue_push(&w->costliest, rank, (uint32_t)w->pending.count);
    VEC_PUSH(&w->pending, pending);
}

static void put_call(struct listing_writer *w, const struct listing *listing, uint32_t number) {
    const struct call_row *call = &listing->calls.items[number];
    columns_put(&w->calls, "callee", document_function(w->slice->doc, call->callee));
    columns_put(&w->calls, "unfolds", call->unfolds);
    columns_put(&w->calls, "listing", 0); /* from 1, once it is written */
    columns_put_costs(&w->calls, w->slice->v, call->in);
    uint32_t row = columns_end_row(&w->calls);
    if (call->unfolds)
        add_pending(w, costs_rank(call->in),
                    (struct pending){(uint32_t)w->written.count, number, row});
}

static void put_line(struct listing_writer *w, const struct listing *listing,
                     const struct line_row *line) {
    struct document *doc = w->slice->doc;
    enum side side = line->in[NEW].is_there || !line->in[OLD].is_there ? NEW : OLD;
    if (side == OLD)
        VEC_PUSH(&w->gone, line->at[OLD]);
    else if (view_reaches(w->slice->v, NEW, costs_rank(line->in), LEAST_PERCENT))
        document_want_line(doc, listing->function, line->at[NEW]);
    document_put_line(doc, &w->lines, side, line->at[side]);
    columns_put(&w->lines, "gone", side == OLD ? (double)w->gone.count : 0);
    columns_put_loop(&w->lines, &w->loops, view_listed_loop(w->slice->v, listing, line));
    if (line->waste.fetched_bytes)
        VEC_PUSH(&w->wastes, line->waste);
    columns_put(&w->lines, "waste", line->waste.fetched_bytes ? (double)w->wastes.count : 0);
    columns_put(&w->lines, "firstCall", line->call_count ? w->calls.count : 0);
    columns_put(&w->lines, "callCount", line->call_count);
    columns_put_costs(&w->lines, w->slice->v, line->in);
    columns_end_row(&w->lines);
    for (uint32_t i = 0; i < line->call_count; i++)
        put_call(w, listing, line->first_call + i);
}

static void finish_wastes(struct listing_writer *w) {
    struct arena arena = {0};
    json_begin_array(w->slice->json, "wasteTexts");
    for (size_t i = 0; i < w->wastes.count; i++)
        json_string(w->slice->json, NULL, waste_text(&arena, w->wastes.items[i]));
    json_end_array(w->slice->json);
    arena_free(&arena);
    VEC_FREE(&w->wastes);
}

static void write_listing(struct listing_writer *w, struct pending next) {
    struct view *v = w->slice->v;
    bool is_copy = next.outer != NO_LISTING;
    struct listing listing = is_copy ? view_unfold(v, &w->written.items[next.outer], next.item)
                                     : view_source(v, next.item);
    columns_put(&w->listings, "func", document_function(w->slice->doc, listing.function));
    columns_put(&w->listings, "isCopy", is_copy);
    columns_put(&w->listings, "lack", listing.lack);
    columns_put(&w->listings, "hottest", (double)listing.hottest);
    columns_put(&w->listings, "lineCount", (double)listing.lines.count);
    columns_end_row(&w->listings);
    if (is_copy)
        columns_set(&w->calls, next.call_row, "listing", w->listings.count);
    size_t before = w->pending.count;
    for (size_t i = 0; i < listing.lines.count; i++)
        put_line(w, &listing, &listing.lines.items[i]);
    if (w->pending.count > before)
        VEC_PUSH(&w->written, listing);
    else
        listing_free(&listing);
}

void listings_write(struct slice *slice) {
    struct listing_writer w = {.slice = slice};
    /* In the table's order, so that in a comparison what changed comes before what is large. */
    int64_t rank = 0;
    for (size_t i = slice->kept.count; i--;) {
        uint32_t function = slice->kept.items[i];
        rank = MAX(rank, costs_rank(view_function(slice->v, function).in));
        add_pending(&w, rank, (struct pending){.outer = NO_LISTING, .item = function});
    }
    while (w.costliest.count && w.lines.count + w.calls.count < slice_budget(slice, LISTING_ROWS))
        write_listing(&w, w.pending.items[priority_queue_pop(&w.costliest).item]);
    slice->doc->contents.pruned |= w.costliest.count > 0;

    columns_finish(&w.listings, slice->json, "listings");
    columns_finish(&w.lines, slice->json, "lines");
    columns_finish(&w.calls, slice->json, "calls");
    columns_finish_loops(&w.loops, slice->json);
    finish_wastes(&w);
    json_begin_array(slice->json, "goneTexts");
    for (size_t i = 0; i < w.gone.count; i++)
        texts_write_line(slice->doc, slice->json, OLD, w.gone.items[i]);
    json_end_array(slice->json);

    for (size_t i = 0; i < w.written.count; i++)
        listing_free(&w.written.items[i]);
    VEC_FREE(&w.written);
    VEC_FREE(&w.pending);
    VEC_FREE(&w.costliest);
    VEC_FREE(&w.gone);
}
