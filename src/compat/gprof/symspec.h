/* Choosing routines and arcs by name, file or line. A symspec that fits nothing gets a warning. */
#pragma once

#include "compat/gprof/subject.h"

/* Both return an entry for each routine, to be freed by the caller. `excludes_profiler` adds the
 * routines of the -pg run time to the excluded ones. */
struct choice *symspec_choose(struct gprof_subject *s, const struct gprof_selection *selection,
                              bool excludes_profiler, bool *included_only);
/* What is included; or, if nothing is, all that is not excluded. */
bool *symspec_select(struct gprof_subject *s, const struct gprof_selection *selection,
                     bool excludes_profiler);

struct arc_rule {
    bool *callers, *callees; /* by routine */
    bool includes;
};

struct arc_filter {
    VEC(struct arc_rule) rules;
    bool included_only;
};

struct arc_filter arc_filter_make(struct gprof_subject *s);
bool arc_filter_passes(const struct arc_filter *filter, uint32_t caller, uint32_t callee);
void arc_filter_free(struct arc_filter *filter);
