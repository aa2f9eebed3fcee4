#include "model/folded_code.h"

#include <math.h>

enum { MOST_WARNINGS = 3, MOST_NAMES = 2, LONGEST_NAME = 100 };

size_t same_code_name_length(const char *label) {
    const char *mark = strstr(label, SAME_CODE_MARK);
    return mark && strchr(mark, ']') == label + strlen(label) - 1 ? (size_t)(mark - label)
                                                                  : strlen(label);
}

void func_set_folded_names(struct profile *p, struct func *func, const char *names) {
    func->folded_names = profile_string(p, names);
    func->folded_count = *names != '\0';
    for (; (names = strchr(names, '\n')); names++)
        func->folded_count++;
}

/* By function: its greatest share of any event, with its calls. The caller frees it. */
static double *weigh(const struct profile *p) {
    double *shares = xcalloc(p->funcs.count, sizeof *shares);
    for (size_t event = 0; event < p->event_count; event++) {
        double total = 0, *costs = xcalloc(p->funcs.count, sizeof *costs);
        for (size_t row = 0; row < p->self.count; row++) {
            const struct self_key *key = table_key(&p->self, row);
            double cost = fabs((double)table_values(&p->self, row)[event]);
            costs[key->place.func.index] += cost;
            total += cost;
        }
        for (size_t row = 0; row < p->arcs.count; row++) {
            const struct arc_key *key = table_key(&p->arcs, row);
            costs[key->site.func.index] +=
                (double)table_values(&p->arcs, row)[ARC_INCLUSIVE + event];
        }
        for (size_t i = 0; total > 0 && i < p->funcs.count; i++)
            shares[i] = MAX(shares[i], costs[i] / total);
        free(costs);
    }
    return shares;
}

static void put_name(struct buffer *b, const char *name) {
    size_t length = strcspn(name, "\n"), shown = MIN(length, LONGEST_NAME);
    buffer_printf(b, "%.*s%s", (int)shown, name, shown < length ? "..." : "");
}

static void warn(struct profile *p, const struct func *func) {
    struct buffer names = {0};
    put_name(&names, profile_text(p, func->name));
    const char *other = profile_text(p, func->folded_names);
    for (uint32_t i = 0; i < MIN(func->folded_count, MOST_NAMES); i++) {
        buffer_puts(&names, i + 1 == func->folded_count ? " and " : ", ");
        put_name(&names, other);
        other += strcspn(other, "\n") + 1;
    }
    if (func->folded_count > MOST_NAMES)
        buffer_printf(&names, " and %u more", func->folded_count - MOST_NAMES);
    profile_warn(
        p,
        "%s share one copy of their code, so the calls and the cost of all are shown under "
        "the first name. The compiler or the linker (--icf) folds identical functions.",
        buffer_text(&names));
    buffer_free(&names);
}

void profile_warn_of_folded_code(struct profile *p) {
    VEC(func_id) folded = {0};
    for (func_id id = {1}; id.index < p->funcs.count; id.index++)
        if (profile_func(p, id)->folded_count && !profile_func(p, id)->depth)
            VEC_PUSH(&folded, id);
    double *shares = folded.count ? weigh(p) : NULL;
    for (size_t turn = 0; shares && turn < MOST_WARNINGS; turn++) {
        func_id best = folded.items[0];
        for (size_t i = 1; i < folded.count; i++)
            best = shares[folded.items[i].index] > shares[best.index] ? folded.items[i] : best;
        if (shares[best.index] >= 0.01)
            warn(p, profile_func(p, best));
        shares[best.index] = 0;
    }
    free(shares);
    VEC_FREE(&folded);
}
