#include "render/html/document.h"

/* The viewer, which the build makes from web/. It is empty if that could not be done. */
__asm__(".pushsection .rodata\n"
        "viewer_page: .incbin \"" ARCPROF_VIEWER_PAGE "\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char viewer_page[] __attribute__((visibility("hidden")));

enum {
    MOST_SLICES = 512, /* for each kind of scope; a slice is one event in one scope */
    FEWEST_SCOPES = 8,
    MOST_SCOPES = 64,
    MOST_INSTRUCTIONS = 40000,
    MOST_INSTRUCTION_COSTS = 400000,
};

/* The first slice has a whole budget of rows, and all the others share this many. */
#define SHARED_BUDGETS 1.5

bool html_check_viewer(struct error *err) {
    if (viewer_page[0])
        return true;
    error_set_cause(err, "this arcprof was built without its browser view, because the build had "
                         "no Node.js 18 with npm, or could not fetch the page's libraries");
    return error_set_remedy(err, "install nodejs and npm, and run 'make' again with a network");
}

static void open_side(struct document *doc, const struct analysis *a) {
    doc->sides[doc->side_count++] = (struct page_side){
        .profile = a->profile,
        .whole = a,
        .func_of_node = arena_alloc(&doc->arena, a->nodes.count, sizeof(uint32_t)),
    };
}

/* Lists the events that all sides have, with `first` before the others. */
static void find_events(struct document *doc, const char *first) {
    const struct profile *now = doc->sides[SIDE_NOW].profile;
    const struct profile *old = doc->sides[doc->side_count - 1].profile;
    for (int pass = 0; pass < 2; pass++)
        for (size_t event = 0; event < now->event_count; event++) {
            const char *name = profile_text(now, now->events[event].name);
            int in_old = profile_find_event(old, name);
            if (in_old >= 0 && (strcmp(name, first) != 0) == pass)
                VEC_PUSH(&doc->events, (struct page_event){{event, (size_t)in_old}});
        }
}

static void add_func(struct document *doc, const struct node *node, const char *name) {
    VEC_PUSH(&doc->funcs, (struct page_func){node, name, .is_mine = true, .is_used = !node});
}

static void number_funcs(struct document *doc) {
    add_func(doc, NULL, "(smaller functions)");
    add_func(doc, NULL, "all");
    add_func(doc, NULL, "(outside my code)");
    bool compares = doc->side_count > 1;
    for (size_t side = 0; side < doc->side_count; side++) {
        const uint32_t *matched = doc->diff.function_of_node[side == SIDE_NOW ? NEW : OLD];
        const struct analysis *a = doc->sides[side].whole;
        for (uint32_t node = 0; node < a->nodes.count; node++) {
            doc->sides[side].func_of_node[node] =
                FIRST_REAL_FUNC + (compares ? matched[node] : node);
            if (!compares)
                add_func(doc, &a->nodes.items[node], a->nodes.items[node].name);
        }
    }
    for (size_t i = 0; i < doc->diff.functions.count; i++)
        add_func(doc, diff_node(&doc->diff.functions.items[i]), doc->diff.functions.items[i].name);
}

/* Where all of the code is of one kind, there is nothing to tell apart and all counts as mine. */
static void find_owners(struct document *doc) {
    size_t mine = 0, count = doc->funcs.count - FIRST_REAL_FUNC;
    struct page_func *funcs = doc->funcs.items + FIRST_REAL_FUNC;
    for (size_t i = 0; i < count; i++) {
        const struct node *node = funcs[i].node;
        bool is_code = node->name[0] != '['; /* unlike "[kernel]" */
        funcs[i].is_mine = is_code && ownership_covers(doc->options->now.view->ownership,
                                                       node->file, node->object);
        mine += funcs[i].is_mine;
    }
    doc->has_libraries = mine && mine < count;
    for (size_t i = 0; !mine && i < count; i++)
        funcs[i].is_mine = true;
}

static void write_data(struct document *doc) {
    const struct profile *profiles[] = {doc->sides[SIDE_NOW].profile, doc->sides[SIDE_OLD].profile};
    size_t most_scopes = MIN(MOST_SCOPES, MAX(FEWEST_SCOPES, MOST_SLICES / doc->events.count));
    doc->scopes = scopes_find(profiles, doc->side_count, most_scopes, &doc->arena);
    size_t slices = doc->scopes.count * doc->events.count;
    double first_share = 1.0 / (double)doc->side_count;
    double other_share = first_share * MIN(1, SHARED_BUDGETS / (double)MAX(slices - 1, 1));
    if (doc->options->with_source)
        code_write(doc, MIN(MOST_INSTRUCTIONS, MOST_INSTRUCTION_COSTS / slices));
    for (size_t scope = 0; scope < doc->scopes.count; scope++)
        slices_write(doc, scope, scope ? other_share : first_share, other_share);
    if (doc->options->with_source)
        sources_write(doc);
    head_write(doc);
}

bool html_write(FILE *out, const struct html_options *options, struct html_contents *contents,
                struct error *err) {
    *contents = (struct html_contents){0};
    const struct view *now = options->now.view, *old = options->old.view;
    const char *event = old ? diff_choose_event(old->a->profile, options->old.path, now->a->profile,
                                                options->now.path, err)
                            : view_event_name(now, now->events[0]);
    if (!event || !html_check_viewer(err))
        return false;
    struct document doc = {.out = out, .options = options, .contents = contents};
    doc.wanted_lines = table_make(sizeof(struct wanted_line), 1);
    strings_init(&doc.paths);
    strings_intern(&doc.paths, "(smaller lines)", SIZE_MAX);
    strings_intern(&doc.paths, "(old lines that are gone)", SIZE_MAX);
    doc.path_of_file =
        arena_alloc(&doc.arena, now->a->profile->strings.texts.count, sizeof(uint32_t));
    doc.old_lines = table_make(sizeof(struct row_key), 2);
    open_side(&doc, now->a);
    if (old) {
        open_side(&doc, old->a);
        diff_build(&doc.diff, old->a, now->a, event, &(struct diff_options){.by_self = true});
        document_pair_lines(&doc);
    }
    find_events(&doc, event);
    number_funcs(&doc);
    find_owners(&doc);

    fputs(viewer_page, out);
    write_data(&doc);
    fputs("</html>\n", out);

    if (old)
        diff_free(&doc.diff);
    VEC_FREE(&doc.embedded_paths);
    VEC_FREE(&doc.events);
    VEC_FREE(&doc.scopes);
    VEC_FREE(&doc.funcs);
    strings_free(&doc.paths);
    table_free(&doc.old_lines);
    table_free(&doc.wanted_lines);
    VEC_FREE(&doc.embedded_costs);
    arena_free(&doc.arena);
    return true;
}

void html_contents_free(struct html_contents *contents) {
    for (size_t i = 0; i < contents->sources.count; i++)
        free(contents->sources.items[i]);
    VEC_FREE(&contents->sources);
}
