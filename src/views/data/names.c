#include "views/data/names.h"

#include "base/text.h"
#include "views/state.h"

/* One level of a call's inlined calls, below the step of the next outer one. Step 0 is none. */
struct allocating_step {
    uint32_t outer;
    func_id holder, func;
    inline_id frame;
    str_id file;
    uint32_t line;
};

static const struct profile *profile_of(const struct data_names *names) {
    return names->subject->options.sides[NEW].profile;
}

/* The innermost first. A function that ran only outside a region has no node, so these have none.
 */
static size_t list_steps(const struct data_names *names, const struct place *place,
                         struct allocating_step steps[MAX_LEVELS]) {
    const struct analysis *a = &names->subject->state->wholes[NEW];
    struct allocating_step step = {0,           place->func, place->func, place->frame,
                                   place->file, place->line};
    for (size_t count = 0;; count++) {
        const struct inline_frame *frame = profile_inline(a->profile, step.frame);
        step.func = step.frame.index ? frame->func : place->func;
        step.file = analysis_file(a, step.file);
        steps[count] = step;
        if (!step.frame.index || count + 1 == MAX_LEVELS)
            return count + 1;
        step = (struct allocating_step){
            0, place->func, {0}, frame->parent, frame->call_file, frame->call_line};
    }
}

static bool is_mine(const struct data_names *names, const struct allocating_step *step) {
    const struct owner *owner = names->subject->state->owners[NEW];
    uint32_t holder = holder_of(&names->subject->state->wholes[NEW], step->holder);
    if (!step->line)
        return holder != NO_NODE && owner->is_mine[holder];
    return owner_has_source(owner, step->file,
                            profile_func(profile_of(names), step->holder)->object);
}

static struct code_line line_of(const struct data_names *names,
                                const struct allocating_step *step) {
    const struct analysis *a = &names->subject->state->wholes[NEW];
    const struct profile *p = a->profile;
    uint32_t node = holder_of(a, step->holder) == NO_NODE
                        ? NO_NODE
                        : analysis_node_at(a, step->holder, step->frame);
    return (struct code_line){
        step->func.index ? profile_text(p, profile_func(p, step->func)->name) : NULL,
        subject_function_of(names->subject, NEW, node),
        profile_text(p, profile_object(p, profile_func(p, step->holder)->object)->path),
        {step->file, step->line}};
}

struct code_line data_names_line(const struct data_names *names, const struct place *place) {
    struct allocating_step steps[MAX_LEVELS];
    size_t count = list_steps(names, place, steps), level = 0;
    while (level < count && !is_mine(names, &steps[level]))
        level++;
    return line_of(names, &steps[level < count ? level : 0]);
}

struct call_steps {
    uint32_t last, last_mine;
};

/* Returns them by call. What lies outside the outermost line of the user's is left out. */
static struct call_steps *follow_calls(struct data_names *names) {
    const struct profile *p = profile_of(names);
    struct call_steps *calls = xcalloc(p->data_calls.count, sizeof *calls);
    for (data_call_id id = {1}; id.index < p->data_calls.count; id.index++) {
        const struct data_call *call = profile_data_call(p, id);
        struct call_steps reached = calls[call->caller.index];
        struct allocating_step steps[MAX_LEVELS];
        for (size_t i = list_steps(names, &call->site, steps); i--;) {
            bool is_own = is_mine(names, &steps[i]);
            steps[i].outer = is_own && !reached.last_mine ? 0 : reached.last;
            reached.last = table_intern(&names->steps, &steps[i]);
            reached.last_mine = is_own ? reached.last : reached.last_mine;
        }
        calls[id.index] = reached;
    }
    return calls;
}

struct data_names *data_names_of(struct subject *s) {
    if (s->state->data_names)
        return s->state->data_names;
    struct data_names *names = s->state->data_names = xmalloc(sizeof *names);
    *names = (struct data_names){s, .numbers = table_make(sizeof(struct datum), 0),
                                 .steps = table_make(sizeof(struct allocating_step), 0)};
    const struct profile *p = profile_of(names);
    table_append(&names->steps, &(struct allocating_step){0});
    struct call_steps *calls = follow_calls(names);
    names->number_of_datum =
        arena_alloc(&names->arena, p->data.count, sizeof *names->number_of_datum);
    for (datum_id id = {0}; id.index < p->data.count; id.index++) {
        struct datum datum = *profile_datum(p, id);
        struct call_steps steps = calls[datum.call.index];
        datum.call.index = steps.last_mine ? steps.last_mine : steps.last;
        if (datum.kind == DATUM_SECTION)
            datum.address = datum.size = 0;
        names->number_of_datum[id.index] = table_intern(&names->numbers, &datum);
    }
    names->texts = arena_alloc(&names->arena, names->numbers.count, sizeof *names->texts);
    free(calls);
    return names;
}

void data_names_free(struct data_names *names) {
    if (!names)
        return;
    table_free(&names->numbers);
    table_free(&names->steps);
    arena_free(&names->arena);
    free(names);
}

static const char *step_text(struct data_names *names, uint32_t step) {
    struct code_line line = line_of(names, table_key(&names->steps, step));
    const char *file = profile_text(profile_of(names), line.at.file);
    if (!line.name)
        return "(blocks from unknown code)";
    if (!line.at.line)
        return arena_printf(&names->arena, "%s (%s)", line.name, text_base_name(line.object));
    return arena_printf(&names->arena, "%s (%s:%u)", line.name, text_base_name(file), line.at.line);
}

static const char *datum_text(struct data_names *names, const struct datum *datum,
                              const char *object) {
    const char *name = profile_text(profile_of(names), datum->name);
    switch (datum->kind) {
    case DATUM_GLOBAL:
        return name;
    case DATUM_SECTION:
        return arena_printf(&names->arena, "%s of %s", name, text_base_name(object));
    case DATUM_HEAP:
        return step_text(names, datum->call.index);
    case DATUM_STACK:
        return datum->thread ? arena_printf(&names->arena, "stack of thread %u", datum->thread)
                             : "stacks of the summed threads";
    default:
        return "(other memory)";
    }
}

struct datum_row data_names_row(struct data_names *names, uint32_t number) {
    static const char *const kinds[DATUM_KINDS] = {[DATUM_OTHER] = "other",
                                                   [DATUM_GLOBAL] = "global",
                                                   [DATUM_SECTION] = "section",
                                                   [DATUM_HEAP] = "heap",
                                                   [DATUM_STACK] = "stack"};
    const struct datum *datum = table_key(&names->numbers, number);
    const char *object =
        profile_text(profile_of(names), profile_object(profile_of(names), datum->object)->path);
    if (!names->texts[number])
        names->texts[number] = datum_text(names, datum, object);
    return (struct datum_row){number,
                              names->texts[number],
                              kinds[datum->kind],
                              object,
                              datum->kind == DATUM_GLOBAL ? (int64_t)(datum->size & INT64_MAX) : -1,
                              .made_at =
                                  line_of(names, table_key(&names->steps, datum->call.index))};
}

const char *data_names_callers(struct data_names *names, uint32_t number) {
    enum { MOST_CALLERS = 32 };
    const struct datum *datum = table_key(&names->numbers, number);
    const struct allocating_step *step = table_key(&names->steps, datum->call.index);
    struct buffer text = {0};
    for (size_t count = 0; step->outer && count <= MOST_CALLERS; count++) {
        buffer_printf(&text, "%s%s", count ? " < " : "",
                      count < MOST_CALLERS ? step_text(names, step->outer) : "...");
        step = table_key(&names->steps, step->outer);
    }
    const char *kept = arena_strdup(&names->arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}
