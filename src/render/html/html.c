#include "render/html/document.h"
#include "views/source/code.h"

/* The viewer, which the build makes from web/. It is empty if that could not be done. */
__asm__(".pushsection .rodata\n"
        "viewer_page: .incbin \"" ARCPROF_VIEWER_PAGE "\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char viewer_page[] __attribute__((visibility("hidden")));

enum {
    MOST_VIEWS = 512, /* events times scopes, for each kind of scope */
    FEWEST_SCOPES = 8,
    MOST_SCOPES = 64,
    MOST_INSTRUCTIONS = 40000,
};

/* The view that the page opens on has a whole budget of rows. The other events of the whole run
 * share this many budgets, and so do the parts of the run. */
#define SHARED_BUDGETS 1.5

bool html_check_viewer(struct error *err) {
    if (viewer_page[0])
        return true;
    error_set_cause(err, "this arcprof was built without its browser view, because the build had "
                         "no Node.js 18 with npm, or could not fetch the page's libraries");
    return error_set_remedy(err, "install nodejs and npm, and run 'make' again with a network");
}

static size_t my_code_choices(const struct subject *s) {
    return s->has_my_code && s->has_libraries ? 2 : 1;
}

static double share_of_budget(const struct document *doc, size_t scope, size_t event) {
    const struct subject *s = doc->subject;
    double whole = subject_is_comparison(s) ? 0.5 : 1; /* its rows are wider */
    if (!scope && event == doc->options->query.event)
        return whole;
    size_t sharers = scope ? (doc->scopes.count - 1) * s->events.count : s->events.count - 1;
    return whole * MIN(1, SHARED_BUDGETS / (double)sharers);
}

/* The opening event comes first, so that its lines have the first claim on source text. */
static void write_scope(struct document *doc, size_t scope) {
    struct subject *s = doc->subject;
    struct query query = doc->options->query;
    query.scope = &doc->scopes.items[scope];
    for (size_t i = 0; i < s->events.count; i++) {
        query.event = (doc->options->query.event + i) % s->events.count;
        for (size_t choice = 0; choice < my_code_choices(s); choice++) {
            query.my_code = choice;
            struct view *v = view_open(s, &query);
            slice_write(doc, v, scope, share_of_budget(doc, scope, query.event));
            if (!query.my_code)
                code_write_costs(doc, v, scope);
            if (!i && !choice && document_has_mix(doc))
                mix_write(doc, v, scope);
            if (!i && !choice)
                data_write(doc, v, scope);
            view_close(v);
        }
    }
}

static void write_data(struct document *doc) {
    struct subject *s = doc->subject;
    struct query query = doc->options->query;
    query.my_code = false;
    struct view *v = view_open(s, &query);
    size_t views = doc->scopes.count * s->events.count;
    if (doc->options->with_source && view_has_code(v))
        code_write(doc, v, MIN(MOST_INSTRUCTIONS, HTML_INSTRUCTION_COSTS / views));
    if (doc->options->growth)
        growth_write(doc);
    for (size_t scope = 0; scope < doc->scopes.count; scope++)
        write_scope(doc, scope);
    texts_write(doc);
    head_write(doc, v);
    view_close(v);
}

struct html_contents html_write(FILE *out, const struct html_options *options) {
    struct subject *s = options->subject;
    size_t most_scopes = MIN(MOST_SCOPES, MAX(FEWEST_SCOPES, MOST_VIEWS / s->events.count));
    struct document doc = {.out = out,
                           .options = options,
                           .subject = s,
                           .scopes = subject_scopes(s, most_scopes),
                           .wanted_lines = table_make(sizeof(struct wanted_line), 1)};
    strings_init(&doc.paths);
    doc.is_named = arena_alloc(&doc.arena, s->functions.count, sizeof *doc.is_named);
    for (enum side side = s->first_side; side < SIDES; side++)
        doc.path_of_file[side] = arena_alloc(
            &doc.arena, s->options.sides[side].profile->strings.texts.count, sizeof(uint32_t));

    fputs(viewer_page, out);
    write_data(&doc);
    fputs("</html>\n", out);

    VEC_FREE(&doc.scopes);
    strings_free(&doc.paths);
    table_free(&doc.wanted_lines);
    VEC_FREE(&doc.embedded_paths);
    VEC_FREE(&doc.code);
    VEC_FREE(&doc.addresses);
    arena_free(&doc.arena);
    return doc.contents;
}
