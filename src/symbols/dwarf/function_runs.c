#include "symbols/dwarf/function_runs.h"

#include "symbols/dwarf/entries.h"
#include "symbols/internal.h"

#include <dwarf.h>

struct run_walk {
    const struct binary *b;
    run_visitor *visit;
    void *context;
    bool is_c;
};

static void name_run(const struct run_walk *w, Dwarf_Die *entry, struct function_run *run) {
    run->name = entry_linkage_name(entry);
    run->name_is_symbol = run->name || w->is_c;
    if (!run->name)
        run->name = entry_text(entry, DW_AT_name);
}

static bool visit_entry(void *context, Dwarf_Die *entry, int tag, uint32_t *state) {
    const struct run_walk *w = context;
    (void)state;
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
        return true;
    struct function_run run = {0};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &run.start, &run.end)) > 0;) {
        if (run.start >= run.end || !binary_holds_code(w->b, run.start))
            continue;
        if (!run.name) {
            run.entry = run.start;
            name_run(w, entry, &run);
        }
        if (run.name)
            w->visit(w->context, &run);
    }
    return true;
}

void function_runs_walk(const struct binary *b, Dwarf *dwarf, run_visitor *visit, void *context) {
    Dwarf_Die top;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, NULL) == 0;) {
        if (type != DW_UT_compile)
            continue;
        bool is_c = language_is_c(dwarf_srclang(&top));
        entries_walk(&top, visit_entry, &(struct run_walk){b, visit, context, is_c});
    }
}
