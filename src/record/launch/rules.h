/* What the user asked of functions by name. */
#pragma once

#include "base/alloc.h"
#include "symbols/functions.h"

enum { MAX_DEPTHS = 127, MAX_CALLERS = 100 };

struct treatment {
    uint8_t hooks;   /* RANGE_HOOKS */
    uint8_t depths;  /* recursion depths to tell apart, from 1 */
    uint8_t callers; /* how many callers become part of the function's name */
    bool is_skipped; /* its cost and its calls go to its caller */
};

enum rule_kind { RULE_HOOK, RULE_DEPTHS, RULE_CALLERS, RULE_SKIP };

struct rule {
    const char *pattern; /* with * and ? */
    enum rule_kind kind;
    uint8_t value;
    bool was_matched;
};

struct rules {
    VEC(struct rule) list; /* a later rule wins */
    struct treatment usual;
    bool shows_stubs;   /* PLT stubs are functions of their own */
    bool shows_symbols; /* names stay mangled */
    bool is_lenient;    /* `work` also matches work(int), work<T>(T) and work.isra.0 */
};

/* Applies the rules that match a function's readable name or its symbol, or those of one of its
 * aliases, and marks them. */
struct treatment rules_apply(struct rules *rules, const char *name, const char *symbol,
                             const struct code_alias *aliases, size_t alias_count);
/* Whether a function's name or cost can depend on who called it. */
bool rules_need_contexts(const struct rules *rules);
