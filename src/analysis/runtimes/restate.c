#include "analysis/runtimes/restate.h"

/* In the order in which they are taken. */
static const struct step {
    role_set roles; /* it is taken if some function has one of these */
    void (*take)(struct profile *p);
} steps[] = {
    {0, NULL},
};

static role_set roles_in(const struct profile *p) {
    role_set *roles = profile_roles(p), all = 0;
    for (size_t i = 0; i < p->funcs.count; i++)
        all |= roles[i];
    free(roles);
    return all;
}

bool runtimes_are_in(const struct profile *p) {
    role_set roles = roles_in(p);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i].roles & roles)
            return true;
    return false;
}

bool runtimes_restate(struct profile *p, const char *origin, struct error *err) {
    role_set roles = roles_in(p);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!(steps[i].roles & roles))
            continue;
        steps[i].take(p);
        if (!profile_finish(p, origin, err))
            return false;
    }
    return true;
}
