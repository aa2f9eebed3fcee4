/* The page's first chunk: what was profiled, and the names behind the numbers in its tables. */
#include "render/cautions.h"
#include "render/html/document.h"
#include "render/shorten.h"
#include "views/data/sharing.h"
#include "views/source/lines.h"

enum { SHORT_NAME_WIDTH = 72, LONG_NAME_WIDTH = 200 };

static void write_profile(struct json *json, const struct subject_side *side) {
    const struct profile *p = side->profile;
    json_begin_object(json, NULL);
    json_string(json, "path", side->origin);
    json_begin_array(json, "facts");
    for (size_t i = 0; i < p->facts.count; i++) {
        json_begin_array(json, NULL);
        json_string(json, NULL, profile_text(p, p->facts.items[i].key));
        json_string(json, NULL, profile_text(p, p->facts.items[i].value));
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_warnings(struct json *json, struct view *v) {
    struct cautions cautions = cautions_gather(v, false);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < cautions.sentences.count; i++)
        json_string(json, NULL, cautions.sentences.items[i]);
    cautions_free(&cautions);

    if (subject_sharing_advice(v->subject))
        json_string(json, NULL, subject_sharing_advice(v->subject));
    if (!subject_is_comparison(v->subject) &&
        v->subject->options.sides[NEW].profile->ranks.count > 1)
        json_string(json, NULL,
                    "This profile is the sum of several ranks. To choose among them, give their "
                    "own files to 'arcprof view'.");
    json_end_array(json);
}

static void write_events(struct json *json, const struct subject *s) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
    json_begin_array(json, "events");
    for (size_t i = 0; i < s->events.count; i++) {
        const struct event_info *info = &s->events.items[i];
        const struct event *event = &s->options.sides[NEW].profile->events[info->index[NEW]];
        json_begin_object(json, NULL);
        json_string(json, "name", info->name);
        json_string(json, "plain", info->plain);
        json_string(json, "unit", units[info->unit]);
        json_string(json, "formula", subject_text(s, NEW, event->formula));
        json_string(json, "accuracy", accuracy_names[event->self]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_scopes(struct json *json, const struct document *doc) {
    json_begin_array(json, "scopes");
    for (size_t i = 0; i < doc->scopes.count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "group", doc->scopes.items[i].group);
        json_string(json, "label", doc->scopes.items[i].label);
        json_end_object(json);
    }
    json_end_array(json);
}

/* The words behind the numbers in the columns "cause" and "lack". */
static void write_words(struct json *json) {
    json_begin_array(json, "causes");
    for (enum cause cause = CAUSE_NONE; cause < CAUSE_COUNT; cause++)
        json_string(json, NULL, cause == CAUSE_NONE ? "" : diff_cause_text(cause));
    json_end_array(json);
    json_begin_array(json, "lacks");
    for (enum lack lack = LACK_NOTHING; lack <= LACK_LINES; lack++)
        json_string(json, NULL, lack_text(lack));
    json_end_array(json);
    json_int(json, "lackOfCost", LACK_COST);
}

static void write_function(struct json *json, struct document *doc, uint32_t id,
                           const struct function_info *function) {
    struct buffer shortened = {0};
    /* The page squeezes namespaces and folders itself, to the room that it has. */
    size_t width = strpbrk(function->name, "<(") ? SHORT_NAME_WIDTH : LONG_NAME_WIDTH;
    shorten_raw_name(&shortened, function_label(function), width);
    json_begin_array(json, NULL);
    json_int(json, NULL, id);
    json_string(json, NULL, function->name);
    json_string(json, NULL, strcmp(buffer_text(&shortened), function->name) ? shortened.items : "");
    json_int(json, NULL, strings_intern(&doc->paths, function->file, SIZE_MAX).index);
    json_int(json, NULL, strings_intern(&doc->paths, function->object, SIZE_MAX).index);
    json_int(json, NULL, function->line);
    json_bool(json, NULL, function->inlined);
    json_bool(json, NULL, function->is_mine);
    json_end_array(json);
    buffer_free(&shortened);
}

static void write_functions(struct json *json, struct document *doc) {
    const struct subject *s = doc->subject;
    json_begin_array(json, "functions");
    for (enum tree_row_kind kind = ROW_ROOT; kind <= ROW_OUTSIDE; kind++) {
        const char *name = tree_row_name(s, &(struct tree_row){.kind = kind});
        write_function(json, doc, kind, &(struct function_info){name, .file = "", .object = ""});
    }
    for (uint32_t function = 0; function < s->functions.count; function++)
        if (doc->is_named[function])
            write_function(json, doc, FIRST_FUNCTION + function, &s->functions.items[function]);
    json_end_array(json);
}

void head_write(struct document *doc, struct view *v) {
    const struct subject *s = doc->subject;
    struct chunk chunk;
    struct json *json = &chunk.json;
    chunk_begin(&chunk);
    json_string(json, "version", ARCPROF_VERSION);
    json_bool(json, "hasLibraries", s->has_my_code && s->has_libraries);
    json_bool(json, "withSource", doc->options->with_source);
    json_bool(json, "hasCode", doc->code.count > 0);
    json_bool(json, "hasMix", document_has_mix(doc));
    json_bool(json, "hasGrowth", doc->options->growth);
    json_bool(json, "opensOnMine",
              subject_is_comparison(s) &&
                  (!doc->options->growth || doc->options->growth->charges_libraries));
    json_bool(json, "hasData", subject_has_data(s));
    json_bool(json, "hasSharing", subject_has_sharing(s));
    json_int(json, "firstEvent", (int64_t)doc->options->query.event);
    json_begin_array(json, "profiles");
    for (int side = NEW; side >= (int)s->first_side; side--)
        write_profile(json, &s->options.sides[side]);
    json_end_array(json);
    write_warnings(json, v);
    write_events(json, s);
    write_scopes(json, doc);
    write_words(json);
    write_functions(json, doc);
    json_begin_array(json, "sources");
    for (size_t i = 0; i < doc->embedded_paths.count; i++)
        json_int(json, NULL, doc->embedded_paths.items[i]);
    json_end_array(json);
    json_begin_array(json, "paths");
    for (size_t i = 0; i < doc->paths.texts.count; i++)
        json_string(json, NULL, doc->paths.texts.items[i]);
    json_end_array(json);
    chunk_end(&chunk, doc->out, "head");
}
