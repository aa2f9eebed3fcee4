/* The page's first chunk: what was profiled, and the names behind the numbers in its tables. */
#include "base/text.h"
#include "render/html/chunk.h"
#include "render/html/document.h"
#include "render/shorten.h"

enum { SHORT_NAME_WIDTH = 72, LONG_NAME_WIDTH = 200 };

static void write_profile(struct json *json, const struct html_profile *source) {
    const struct profile *p = source->view->a->profile;
    json_begin_object(json, NULL);
    json_string(json, "path", source->path);
    json_begin_object(json, "facts");
    for (size_t i = p->facts.count; i--;) /* backward, so that the first of a repeated key wins */
        json_string(json, profile_text(p, p->facts.items[i].key),
                    profile_text(p, p->facts.items[i].value));
    json_end_object(json);
    json_end_object(json);
}

static void write_warnings(struct json *json, const struct document *doc) {
    const struct profile *p = doc->sides[SIDE_NOW].profile;
    json_begin_array(json, "warnings");
    for (size_t i = 0; doc->side_count == 1 && i < p->warnings.count; i++)
        json_string(json, NULL, profile_text(p, p->warnings.items[i]));
    if (doc->side_count == 1 && p->ranks.count > 1)
        json_string(json, NULL,
                    "This profile is the sum of several ranks. To choose among them, give their "
                    "own files to 'arcprof view'.");
    for (size_t i = 0; i < doc->diff.warnings.count; i++)
        json_string(json, NULL, doc->diff.warnings.items[i]);
    json_end_array(json);
}

static void write_events(struct json *json, const struct document *doc) {
    const struct profile *p = doc->sides[SIDE_NOW].profile;
    json_begin_array(json, "events");
    for (size_t i = 0; i < doc->events.count; i++) {
        const struct event *event = &p->events[doc->events.items[i].index[SIDE_NOW]];
        json_begin_object(json, NULL);
        json_string(json, "name", profile_text(p, event->name));
        const char *noun = view_event_noun(doc->options->now.view, (size_t)(event - p->events));
        bool is_known = strcmp(noun, profile_text(p, event->name)) != 0;
        json_string(json, "description", is_known ? noun : profile_text(p, event->description));
        json_int(json, "period", event->period);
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

static void write_func(struct json *json, struct document *doc, uint32_t id) {
    static const struct node nowhere = {.file = "", .object = ""};
    const struct page_func *func = &doc->funcs.items[id];
    const struct node *node = func->node ? func->node : &nowhere;
    struct buffer shortened = {0};
    /* The page squeezes namespaces and folders itself, to the room that it has. */
    size_t width = strpbrk(func->name, "<(") ? SHORT_NAME_WIDTH : LONG_NAME_WIDTH;
    shorten_raw_name(&shortened, func->name, width);
    json_begin_array(json, NULL);
    json_int(json, NULL, id);
    json_string(json, NULL, func->name);
    json_string(json, NULL, strcmp(buffer_text(&shortened), func->name) ? shortened.items : "");
    json_int(json, NULL, strings_intern(&doc->paths, node->file, SIZE_MAX).index);
    json_int(json, NULL, strings_intern(&doc->paths, node->object, SIZE_MAX).index);
    json_int(json, NULL, node->line);
    json_bool(json, NULL, node->inlined);
    json_bool(json, NULL, func->is_mine);
    json_end_array(json);
    buffer_free(&shortened);
}

void head_write(struct document *doc) {
    struct chunk chunk;
    struct json *json = &chunk.json;
    chunk_begin(&chunk);
    json_string(json, "version", ARCPROF_VERSION);
    json_bool(json, "hasLibraries", doc->has_libraries);
    json_bool(json, "withSource", doc->options->with_source);
    json_begin_array(json, "profiles");
    write_profile(json, &doc->options->now);
    if (doc->options->old.view)
        write_profile(json, &doc->options->old);
    json_end_array(json);
    write_warnings(json, doc);
    write_events(json, doc);
    write_scopes(json, doc);
    json_begin_array(json, "functions");
    for (uint32_t id = 0; id < doc->funcs.count; id++)
        if (doc->funcs.items[id].is_used)
            write_func(json, doc, id);
    json_end_array(json);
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
