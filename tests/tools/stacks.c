/* Prints the stacks of a profile as its tables have them, with no analysis in between.
 *
 *     stacks-tool FILE
 *
 * Each line has fields parted by tabs, and ends with a cost for each event:
 *     self FUNCTION COST...            from the costs by instruction
 *     stack F;G;H CALLS COST...        of one context; several may have the same functions */
#include "formats/formats.h"

#include <inttypes.h>
#include <stdio.h>

static const char *name_of(const struct profile *p, func_id func) {
    return profile_text(p, profile_func(p, func)->name);
}

static void print_costs(const struct profile *p, const int64_t *costs) {
    for (size_t event = 0; event < p->event_count; event++)
        printf("\t%" PRId64, costs[event]);
    putchar('\n');
}

static void print_stack(const struct profile *p, context_id id) {
    const struct context *context = profile_context(p, id);
    if (context->parent.index)
        print_stack(p, context->parent);
    printf("%c%s", context->parent.index ? ';' : '\t', name_of(p, context->func));
}

static void print_profile(const struct profile *p) {
    size_t events = p->event_count;
    int64_t *by_func = xcalloc(p->funcs.count * events, sizeof *by_func);
    int64_t *by_context = xcalloc(p->contexts.count * events, sizeof *by_context);
    int64_t *calls = xcalloc(p->contexts.count, sizeof *calls);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        costs_add(by_func + key->place.func.index * events, table_values(&p->self, row), events);
    }
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        costs_add(by_context + key->context.index * events, table_values(&p->stack_self, row),
                  events);
    }
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        calls[key->context.index] += *table_values(&p->stack_calls, row);
    }
    for (uint32_t func = 1; func < p->funcs.count; func++) {
        printf("self\t%s", name_of(p, (func_id){func}));
        print_costs(p, by_func + func * events);
    }
    for (uint32_t context = 1; context < p->contexts.count; context++) {
        fputs("stack", stdout);
        print_stack(p, (context_id){context});
        printf("\t%" PRId64, calls[context]);
        print_costs(p, by_context + context * events);
    }
    free(by_func);
    free(by_context);
    free(calls);
}

int main(int argc, char **argv) {
    struct error err = {.cause = "usage: stacks-tool FILE"};
    struct profile p;
    profile_init(&p);
    bool ok = argc == 2 && formats_load(argv[1], NULL, &p, &err);
    if (ok)
        print_profile(&p);
    else
        fprintf(stderr, "%s\n", err.cause);
    profile_free(&p);
    return !ok;
}
