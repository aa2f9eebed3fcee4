#include "record/launch/rules.h"

#include "base/text.h"
#include "symbols/demangle.h"

#include <string.h>

/* Just past the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at) {
    for (int nesting = 0; *at;) {
        nesting += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
        at++;
        if (!nesting)
            break;
    }
    return at;
}

/* The stem is the qualified name without a return type, template arguments, parameters or a clone's
 * suffix. Brackets before "::", as in Box<T>::get, belong to it, and so do the dots of D and Ada.
 */
static bool matches_stem(const char *pattern, const char *name, bool is_demangled) {
    const char *start = name, *end = name;
    while (*(end += strcspn(end, "(<[# ")) && *end != '#') {
        const char *next = *end == ' ' ? end + 1 : skip_brackets(end);
        if (*end == ' ')
            start = next;
        else if (!text_starts_with(next, "::") && !(*end == '<' && *next == ' '))
            break;
        end = next;
    }
    char *stem = xasprintf("%.*s", (int)(end - start), start);
    bool found = text_matches_wildcard(pattern, stem);
    stem[is_demangled ? symbol_stem_length(stem) : strcspn(stem, ".")] = '\0';
    found = found || text_matches_wildcard(pattern, stem);
    free(stem);
    return found;
}

static bool matches(const struct rules *rules, const char *pattern, const char *name,
                    const char *symbol) {
    if (rules->shows_symbols)
        return text_matches_wildcard(pattern, symbol);
    /* Valgrind's older releases show the symbols of Ada as they are. */
    if (text_matches_wildcard(pattern, name) ||
        (!symbol_is_mangled(symbol) && !strchr(symbol, '@') &&
         text_matches_wildcard(pattern, symbol)))
        return true;
    /* Callgrind's names keep their versions: malloc@@GLIBC_2.2.5. */
    if ((strchr(pattern, '@') || rules->is_lenient) && strcmp(pattern, symbol) == 0)
        return true;
    return rules->is_lenient && matches_stem(pattern, name, !text_starts_with(symbol, name));
}

struct treatment rules_apply(struct rules *rules, const char *name, const char *symbol,
                             const struct code_alias *aliases, size_t alias_count) {
    struct treatment treatment = rules->usual;
    for (size_t i = 0; i < rules->list.count; i++) {
        struct rule *rule = &rules->list.items[i];
        bool is_match = matches(rules, rule->pattern, name, symbol);
        /* Valgrind's patterns are written for one name of each function. */
        for (size_t n = 0; n < alias_count && !is_match; n++)
            is_match = (rules->is_lenient || aliases[n].is_folded) &&
                       matches(rules, rule->pattern, aliases[n].name, aliases[n].symbol);
        if (!is_match)
            continue;
        rule->was_matched = true;
        if (rule->kind == RULE_HOOK)
            treatment.hooks |= rule->value;
        else if (rule->kind == RULE_DEPTHS)
            treatment.depths = rule->value;
        else if (rule->kind == RULE_CALLERS)
            treatment.callers = rule->value;
        else
            treatment.is_skipped = true;
    }
    return treatment;
}

bool rules_need_contexts(const struct rules *rules) {
    for (size_t i = 0; i < rules->list.count; i++)
        if (rules->list.items[i].kind == RULE_SKIP ||
            (rules->list.items[i].kind == RULE_CALLERS && rules->list.items[i].value))
            return true;
    return rules->usual.callers > 0;
}
