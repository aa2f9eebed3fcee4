/* Fills a profile's `teams` from its stacks. */
#pragma once

#include "model/teams.h"

/* Some contexts whose subtrees make one team's work. Team 0 is the work in no other. */
struct team_plan {
    enum team_kind kind;
    str_id name, file;
    uint32_t line;
};

struct team_call_key {
    uint32_t team, process;
};

struct team_plans {
    VEC(struct team_plan) teams;
    const uint32_t *heads; /* by context_id: the team that starts there, or 0 */
    struct table calls;    /* team_call_key: how often the team was opened, where that is known */
    bool has_serial;       /* whether team 0 gets a row */
};

/* Cost in MPI is no team's. A team that starts inside another gets rows only if it is TEAM_NESTED,
 * and the other then becomes TEAM_NESTING. */
void teams_measure(struct profile *p, struct team_plans *plans);
