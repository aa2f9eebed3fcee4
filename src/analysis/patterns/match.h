/* Finding functions by what a user typed. */
#pragma once

#include "analysis/analysis.h"

/* Sets `matched[n]` for each node that ran and that `pattern` names, and returns whether there is
 * one. These readings are tried in turn, and the first that names anything wins: the whole name or
 * a symbol; the name without parameters and template arguments; that without its outer namespaces;
 * a wildcard pattern; a part of the name; an extended regular expression; the name as a report has
 * shortened it. Spaces around the pattern do not count. */
bool match_nodes(const struct analysis *a, const char *pattern, bool *matched);
/* Whether `pattern` names any function that the profile knows, even one that has no cost. */
bool match_any_func(const struct profile *p, const char *pattern);
