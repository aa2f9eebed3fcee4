/* GCC records its options. LLVM does not, but without optimisation it gives each variable one place
 * in the frame for all its life, and with it hardly any. */
#include "symbols/dwarf/optimisation.h"

#include "base/text.h"
#include "symbols/dwarf/entries.h"

#include <dwarf.h>
#include <string.h>

/* The options of a link-time unit are not those that its functions were compiled with. */
static bool judge_by_options(const char *producer, bool *is_optimised) {
    if (!producer || !text_starts_with(producer, "GNU ") ||
        text_starts_with(producer, "GNU GIMPLE") || !strstr(producer, " -"))
        return false;
    *is_optimised = false;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        *is_optimised = at[strlen(" -O")] != '0';
    return true;
}

struct variable_survey {
    uint64_t address;
    size_t in_frame, elsewhere;
    bool has_parameter; /* arrays and volatile variables are in the frame in any build */
};

static void survey_variable(struct variable_survey *s, Dwarf_Die *variable) {
    Dwarf_Attribute attribute;
    Dwarf_Block expression;
    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_whatform(&attribute) != DW_FORM_exprloc ||
        dwarf_formblock(&attribute, &expression) != 0 || !expression.length)
        s->elsewhere++;
    else if (*expression.data == DW_OP_fbreg)
        s->in_frame++;
    else
        s->elsewhere += *expression.data != DW_OP_addr && *expression.data != DW_OP_addrx;
}

static bool visit_entry(void *context, Dwarf_Die *entry, int tag, uint32_t *is_within) {
    struct variable_survey *s = context;
    if (tag == DW_TAG_subprogram)
        return (*is_within = dwarf_haspc(entry, s->address) == 1) != 0;
    s->has_parameter |= *is_within && tag == DW_TAG_formal_parameter;
    if (*is_within && (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable))
        survey_variable(s, entry);
    return *is_within ? tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine
                      : tag == DW_TAG_namespace || tag == DW_TAG_module ||
                            tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

bool optimisation_judge(Dwarf_Die *unit, uint64_t address, bool *is_optimised) {
    enum { IN_FRAME_FOR_EACH_OTHER = 4 };
    bool has_options = judge_by_options(entry_text(unit, DW_AT_producer), is_optimised);
    if (has_options && *is_optimised)
        return true;
    /* A pragma may have overruled the options. */
    struct variable_survey s = {.address = address};
    entries_walk(unit, visit_entry, &s);
    *is_optimised = s.in_frame < (has_options ? 1 : IN_FRAME_FOR_EACH_OTHER) * s.elsewhere;
    return has_options || s.elsewhere || s.has_parameter;
}
