#include "analysis/patterns/match.h"

#include "analysis/patterns/aliases.h"
#include "base/text.h"
#include "model/folded_code.h"

#include <regex.h>

struct name_matcher {
    const struct profile *p;
    char *pattern;
    regex_t regex;
    bool has_regex;
    struct buffer bare;
};

/* "void ns::f<int>(int) const" as "ns::f". */
static const char *bare_name(struct name_matcher *m, const char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    size_t depth = 0;
    m->bare.count = 0;
    for (const char *at = name; *at && !text_starts_with(at, "@@"); at++) {
        if (text_starts_with(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (!depth && text_starts_with(at, "operator")) {
            const char *parameters =
                at[strlen("operator")] ? strchr(at + sizeof "operator", '(') : NULL;
            buffer_append(&m->bare, at, parameters ? (size_t)(parameters - at) : strlen(at));
            break;
        } else if (strchr("<([", *at)) {
            depth++;
        } else if (depth) {
            depth -= strchr(">)]", *at) != NULL;
        } else if (*at == ' ' && strchr(at, '(')) {
            m->bare.count = 0;
        } else if (*at == ' ') {
            break;
        } else {
            buffer_append(&m->bare, at, 1);
        }
    }
    return buffer_text(&m->bare);
}

static bool is_whole(struct name_matcher *m, const struct node *node) {
    const struct func *func = profile_func(m->p, node->func);
    return strcmp(node->name, m->pattern) == 0 ||
           strcmp(profile_text(m->p, func->name), m->pattern) == 0 ||
           strcmp(profile_text(m->p, func->symbol), m->pattern) == 0;
}

static bool is_bare(struct name_matcher *m, const struct node *node) {
    return strcmp(bare_name(m, node->name), m->pattern) == 0;
}

static bool is_unqualified(struct name_matcher *m, const struct node *node) {
    const char *bare = bare_name(m, node->name);
    size_t length = strlen(m->pattern);
    return m->bare.count > length && text_ends_with(bare, m->pattern) &&
           bare[m->bare.count - length - 1] == ':';
}

static bool is_wildcard(struct name_matcher *m, const struct node *node) {
    return text_matches_wildcard(m->pattern, node->name) ||
           text_matches_wildcard(m->pattern, bare_name(m, node->name));
}

static bool is_part(struct name_matcher *m, const struct node *node) {
    return strstr(node->name, m->pattern) != NULL;
}

/* A name as a report has shortened it keeps some of its words, in their order. */
static bool is_shortened(struct name_matcher *m, const struct node *node) {
    static const char between[] = " .,:<>(){}[]&*#";
    const char *rest =
        strstr(m->pattern, "...") || strstr(m->pattern, "std::") || strstr(m->pattern, "{lambda")
            ? node->name
            : NULL;
    size_t words = 0;
    for (const char *word = m->pattern; rest && *(word += strspn(word, between)); words++) {
        size_t length = strcspn(word, between);
        rest = memmem(rest, strlen(rest), word, length);
        rest = rest ? rest + length : NULL;
        word += length;
    }
    return rest && words;
}

static bool is_regex(struct name_matcher *m, const struct node *node) {
    return m->has_regex && regexec(&m->regex, node->name, 0, NULL, 0) == 0;
}

typedef bool name_test(struct name_matcher *m, const struct node *node);

/* A function also goes by the names of those whose code was folded into its own, or by those that
 * it ran under. */
static bool passes(struct name_matcher *m, name_test *test, struct node node) {
    bool found = test(m, &node);
    const struct func *func = profile_func(m->p, node.func);
    char *names = func->folded_count ? xstrdup(profile_text(m->p, func->folded_names))
                                     : func_machine_names(m->p, node.func);
    for (char *rest = names; !found && (node.name = strsep(&rest, "\n"));)
        found = test(m, &node);
    free(names);
    return found;
}

static name_test *const readings[] = {is_whole, is_bare,  is_unqualified, is_wildcard,
                                      is_part,  is_regex, is_shortened};

static void matcher_open(struct name_matcher *m, const struct profile *p, const char *given) {
    size_t length = strlen(given += strspn(given, " \t"));
    while (length && strchr(" \t", given[length - 1]))
        length--;
    *m = (struct name_matcher){.p = p, .pattern = xasprintf("%.*s", (int)length, given)};
    m->pattern[same_code_name_length(m->pattern)] = '\0';
    m->has_regex = regcomp(&m->regex, m->pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

static void matcher_close(struct name_matcher *m) {
    if (m->has_regex)
        regfree(&m->regex);
    buffer_free(&m->bare);
    free(m->pattern);
}

bool match_nodes(const struct analysis *a, const char *pattern, bool *matched) {
    struct name_matcher m;
    matcher_open(&m, a->profile, pattern);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(readings) && !found && *m.pattern; i++)
        for (size_t node = 0; node < a->nodes.count; node++)
            if (a->nodes.items[node].ran && passes(&m, readings[i], a->nodes.items[node]))
                found = matched[node] = true;
    matcher_close(&m);
    return found;
}

bool match_any_func(const struct profile *p, const char *pattern) {
    struct name_matcher m;
    matcher_open(&m, p, pattern);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(readings) && *m.pattern; i++)
        for (func_id id = {1}; !found && id.index < p->funcs.count; id.index++)
            found = passes(
                &m, readings[i],
                (struct node){.name = profile_text(p, profile_func(p, id)->name), .func = id});
    matcher_close(&m);
    return found;
}
