#include "render/cautions.h"

#include "render/shorten.h"
#include "views/run/blind_spots.h"

static void add_blind_spots(struct cautions *c, struct view *v, bool has_full_names) {
    enum { NAME_WIDTH = 40 };
    struct blind_spots spots = view_blind_spots(v);
    if (spots.kernel_percent)
        VEC_PUSH(&c->sentences,
                 arena_printf(
                     &c->arena, "%.0f%% of the CPU time was in the kernel%s.", spots.kernel_percent,
                     subject_find_event(v->subject, "Ir") < 0
                         ? ""
                         : ", whose instructions are not counted; 'arcprof sample' shows it"));
    if (spots.turns_percent) {
        struct buffer name = {0};
        shorten_raw_name(&name, spots.turns_function, has_full_names ? SIZE_MAX : NAME_WIDTH);
        VEC_PUSH(&c->sentences,
                 arena_printf(
                     &c->arena,
                     "%.0f%% of the instructions are turns of rep instructions, above all in %s. "
                     "A turn is far cheaper than an instruction; 'arcprof sample' shows the time.",
                     spots.turns_percent, buffer_text(&name)));
        buffer_free(&name);
    }
    if (spots.interpreter)
        VEC_PUSH(&c->sentences,
                 arena_printf(&c->arena, "Most of the cost is in %s.", spots.interpreter));
    if (spots.waits_include_queueing)
        VEC_PUSH(&c->sentences, "With several threads, waiting includes any time that a woken "
                                "thread queued for a CPU.");
}

struct cautions cautions_gather(struct view *v, bool has_full_names) {
    struct cautions c = {0};
    if (!subject_is_comparison(v->subject))
        add_blind_spots(&c, v, has_full_names);
    c.first_warning = c.sentences.count;
    size_t count;
    const char *const *warnings = view_warnings(v, &count);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&c.sentences, warnings[i]);
    return c;
}

void cautions_free(struct cautions *c) {
    VEC_FREE(&c->sentences);
    arena_free(&c->arena);
}
