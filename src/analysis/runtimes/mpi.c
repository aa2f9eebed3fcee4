#include "analysis/runtimes/regraft.h"
#include "analysis/runtimes/steps.h"

void mpi_restate(struct profile *p) {
    role_set *roles = profile_roles(p);
    bool *is_in_program = xcalloc(p->contexts.count, sizeof *is_in_program);
    struct regraft g;
    regraft_begin(&g, p);
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        const struct context *c = profile_context(p, id);
        struct func func = *profile_func(p, c->func);
        role_set role = roles[c->func.index];
        context_id to = c->parent.index ? regraft_moves(&g, c->parent)->to : c->parent;
        enum fate *fate = &g.destinies[id.index].fate;
        is_in_program[id.index] =
            is_in_program[c->parent.index] || !(role & (ROLE_SUPPORT | ROLE_THREAD_LIBRARY));
        if (g.destinies[c->parent.index].fate != FATE_KEPT && !(func.flags & FUNC_UNRECORDED)) {
            *fate = FATE_ABSORBED;
        } else if (role & ROLE_MPI_TRANSPORT && !is_in_program[c->parent.index]) {
            /* Their constructors spin to time the clock, for longer on one rank than on another. */
            func = (struct func){.name = profile_string(p, MPI_LIBRARIES), .object = func.object};
            *fate = FATE_RENAMED;
            to = regraft_context(&g, to, c->site, profile_add_func(p, &func));
        } else {
            *fate = role & ROLE_MPI ? FATE_LEAF : FATE_KEPT;
            to = regraft_context(&g, to, c->site, c->func);
        }
        regraft_add_move(&g, id, move_all(to));
    }
    regraft_finish(&g);
    free(is_in_program);
    free(roles);
}
