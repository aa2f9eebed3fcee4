#include "compat/gprof/settings.h"

bool gprof_parse_timed_choice(const struct option_spec *spec, const char *text, void *field,
                              struct error *err) {
    struct gprof_settings *settings = field;
    struct gprof_selection *graph = &settings->graph.selection, *time = &settings->time;
    bool includes = spec->letter == 'F';
    return parse_list(spec, text, includes ? &graph->included : &graph->excluded, err) &&
           parse_list(spec, text, includes ? &time->included : &time->excluded, err);
}

static void selection_free(struct gprof_selection *selection) {
    VEC_FREE(&selection->included);
    VEC_FREE(&selection->excluded);
}

void gprof_settings_free(struct gprof_settings *settings) {
    struct gprof_selection *selections[] = {&settings->flat.selection,
                                            &settings->graph.selection,
                                            &settings->counts.selection,
                                            &settings->source.selection,
                                            &settings->time,
                                            &settings->arcs};
    for (size_t i = 0; i < COUNT_OF(selections); i++)
        selection_free(selections[i]);
    VEC_FREE(&settings->dropped_arcs.callers);
    VEC_FREE(&settings->dropped_arcs.callees);
    VEC_FREE(&settings->source_paths);
}
