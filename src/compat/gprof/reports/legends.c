#include "compat/gprof/reports/reports.h"

void print_flat_legend(const struct gprof_subject *s, struct printout *printout) {
    printout_printf(printout,
                    "\n"
                    " Each row is a function, the costliest first. Costs are in %s.\n"
                    "\n"
                    " %% time      Its own code's share of all the cost in the profile.\n"
                    " cumulative  The self column, added up down to this row.\n"
                    " self        The cost of its own code, without what it calls.\n"
                    " calls       How often other functions called it; its calls of itself are\n"
                    "             left out. Blank where no call was counted.\n"
                    " self/call   Its own cost in an average call, in the heading's unit.\n"
                    " total/call  The same, with all that it calls. For a member of a cycle,\n"
                    "             the other members are left out.\n",
                    s->unit.name);
    if (s->from_gmon)
        printout_put(printout,
                     "\n"
                     " The times are sampled: a row of n samples is uncertain by about the square\n"
                     " root of n. Only the executable is sampled, so time in shared libraries, in\n"
                     " the kernel and asleep is in no row. 'arcprof run --time' sees all of it.\n");
}

void print_graph_legend(const struct gprof_subject *s, struct printout *printout) {
    printout_printf(
        printout,
        "\n"
        " Dashes part the entries, the costliest first. The line that begins with a\n"
        " number in brackets is the entry's function; its callers stand above it, and\n"
        " the functions that it calls below. Costs are in %s.\n"
        "\n"
        " On the function's line\n"
        "   index     The number that follows its name everywhere. Round brackets\n"
        "             mean that an option has hidden its entry.\n"
        "   %% time    The share of the total that it and all below it take.\n"
        "   self      The cost of its own code.\n"
        "   children  The cost of what it calls (or: descendants).\n"
        "   called    Calls from other functions, and after a + from itself.\n"
        "\n"
        " On the line of a caller or a callee\n"
        "   self, children  The parts of the called function's two costs that are\n"
        "             due to the calls between these two.\n"
        "   called    Those calls / all calls of the called function from others.\n"
        "   <spontaneous> stands where no caller is known.\n"
        "\n"
        " Functions that call each other in a circle form a cycle. Its callers share\n"
        " the cost of <cycle N as a whole>, whose entry shows calls from outside + calls\n"
        " between members, and then the members. A call within a cycle has a count\n"
        " but no cost.\n"
        "\n",
        s->unit.name);
    printout_put(
        printout,
        s->graph.is_measured
            ? " The sum of self and children was recorded for each caller. Only its split\n"
              " into the two follows the called function's overall proportion.\n"
            : " All costs of children are estimates, which take every call of a function to\n"
              " cost the same. 'arcprof run' measures them for each caller.\n");
}
