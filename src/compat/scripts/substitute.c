#include "compat/scripts/substitute.h"

#include <ctype.h>
#include <string.h>

enum { MAX_GROUPS = 64 };

static const struct shorthand {
    char letter;
    const char *alone, *in_brackets; /* the second is NULL where POSIX has no spelling */
} shorthands[] = {
    {'d', "[0-9]", "0-9"},
    {'D', "[^0-9]", NULL},
    {'w', "[[:alnum:]_]", "[:alnum:]_"},
    {'W', "[^[:alnum:]_]", NULL},
    {'s', "[[:space:]]", "[:space:]"},
    {'S', "[^[:space:]]", NULL},
    {'t', "\t", "\t"},
    {'b', "\\b", NULL},
    {'B', "\\B", NULL},
    {'A', "^", NULL},
    {'Z', "$", NULL},
};

static bool append_escape(struct buffer *out, char c, bool in_brackets) {
    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        const char *spelling = in_brackets ? shorthands[i].in_brackets : shorthands[i].alone;
        if (shorthands[i].letter == c && spelling) {
            buffer_puts(out, spelling);
            return true;
        }
    }
    if (!c || isalnum((unsigned char)c))
        return false;
    if (in_brackets)
        buffer_printf(out, "[.%c.]", c);
    else
        buffer_printf(out, "%s%c", strchr(".[]()*+?{}|^$\\", c) ? "\\" : "", c);
    return true;
}

/* Each of these returns the last character that it took, or NULL if POSIX cannot say the same. */
static const char *translate_brackets(const char *at, struct buffer *out) {
    const char *first = at + 1 + (at[1] == '^');
    buffer_append(out, at, (size_t)(first - at));
    for (at = first; *at && (*at != ']' || at == first); at++) {
        const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;
        if (class_end) {
            buffer_append(out, at, (size_t)(class_end + 2 - at));
            at = class_end + 1;
        } else if (*at == '[') {
            append_escape(out, *at, true);
        } else if (*at != '\\') {
            buffer_append(out, at, 1);
        } else if (!append_escape(out, *++at, true)) {
            return NULL;
        }
    }
    buffer_append(out, at, *at != '\0');
    return *at ? at : at - 1;
}

static const char *translate_group(struct substitution *s, const char *at, size_t *opened) {
    if (++*opened >= MAX_GROUPS)
        return NULL;
    if (at[1] == '?')
        return at[2] == ':' ? at + 2 : NULL;
    if (s->group_count + 1 < COUNT_OF(s->groups))
        s->groups[++s->group_count] = (uint8_t)*opened;
    return at;
}

static bool translate(struct substitution *s, const char *at, struct buffer *out) {
    for (size_t opened = 0; *at; at++) {
        if (*at == '\\' && at[1] >= '1' && at[1] <= '9' && opened == s->group_count) {
            buffer_append(out, at++, 2);
        } else if (*at == '\\') {
            at = append_escape(out, at[1], false) ? at + 1 : NULL;
        } else if (*at == '[') {
            at = translate_brackets(at, out);
        } else if (*at == '{' && !isdigit((unsigned char)at[1]) && at[1] != ',') {
            buffer_puts(out, "\\{");
        } else if (strchr("*+?}", *at) && (at[1] == '?' || at[1] == '+')) {
            return false; /* lazy or possessive */
        } else {
            buffer_append(out, at, 1);
            at = *at == '(' ? translate_group(s, at, &opened) : at;
        }
        if (!at)
            return false;
    }
    return true;
}

/* Ends the part at the next slash that is not escaped, and returns what follows it, or NULL. */
static char *cut_part(char *part) {
    for (; part && *part; part++) {
        if (*part == '/') {
            *part = '\0';
            return part + 1;
        }
        part += *part == '\\' && part[1];
    }
    return NULL;
}

/* If `text` starts with the name of a group, sets its number and returns the name's length. */
static size_t scan_reference(const char *text, size_t *group) {
    static const char *const forms[] = {"\\#", "\\g<#>", "$#", "${#}"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t n = 0;
        for (; forms[i][n] == '#' ? isdigit((unsigned char)text[n]) : forms[i][n] == text[n]; n++) {
            if (!forms[i][n])
                break;
            if (forms[i][n] == '#')
                *group = (size_t)(text[n] - '0');
        }
        if (!forms[i][n])
            return n;
    }
    return 0;
}

static bool compile(struct substitution *s, const char *pattern, const char *replacement,
                    const char *flags, char *problem, size_t size) {
    struct buffer posix = {0};
    bool ok = translate(s, pattern, &posix);
    if (!ok)
        snprintf(problem, size, "lazy repeats, look-arounds and rare escapes are not supported");
    for (const char *at = replacement; ok && *at; at += 1 + (*at == '\\' && at[1])) {
        size_t group = 0;
        ok = !scan_reference(at, &group) || group <= s->group_count;
        if (!ok)
            snprintf(problem, size, "there is no group %zu", group);
    }
    int mode = REG_EXTENDED | (strchr(flags, 'i') ? REG_ICASE : 0);
    int code = ok ? regcomp(&s->pattern, buffer_text(&posix), mode) : 0;
    if (code)
        regerror(code, &s->pattern, problem, size);
    buffer_free(&posix);
    if (!ok || code)
        return false;
    s->replacement = xstrdup(replacement);
    s->is_global = strchr(flags, 'g');
    return true;
}

bool parse_substitution(const struct option_spec *spec, const char *text, void *field,
                        struct error *err) {
    substitution_free(field);
    char *copy = xstrdup(text), problem[128] = "it is not of the form s/OLD/NEW/";
    char *pattern = cut_part(copy), *replacement = cut_part(pattern);
    const char *flags = cut_part(replacement);
    bool ok = flags && strcmp(copy, "s") == 0 && !flags[strspn(flags, "gi")] &&
              compile(field, pattern, replacement, flags, problem, sizeof problem);
    free(copy);
    if (ok)
        return true;
    error_set_cause(err, "cannot use --%s=%s: %s", spec->name, text, problem);
    return error_set_remedy(err, "write it like 's/prog[0-9]+/prog/', with the flags g and i if "
                                 "need be, and '[^x]*' for '.*?'");
}

void substitution_free(struct substitution *s) {
    if (s->replacement)
        regfree(&s->pattern);
    free(s->replacement);
    *s = (struct substitution){0};
}

static void append_replacement(const struct substitution *s, const char *text,
                               const regmatch_t *matches, struct buffer *out) {
    for (const char *at = s->replacement; *at;) {
        size_t group = 0, length = scan_reference(at, &group);
        if (length) {
            regmatch_t match = matches[s->groups[group]];
            if (match.rm_so >= 0)
                buffer_append(out, text + match.rm_so, (size_t)(match.rm_eo - match.rm_so));
            at += length;
        } else {
            at += *at == '\\' && at[1] && strchr("/\\$", at[1]);
            buffer_append(out, at++, 1);
        }
    }
}

void substitution_apply(const struct substitution *s, const char *text, struct buffer *out) {
    regoff_t length = (regoff_t)strlen(text), copied = 0;
    for (regoff_t from = 0; s->replacement && from <= length;) {
        regmatch_t matches[MAX_GROUPS] = {{.rm_so = from, .rm_eo = length}};
        if (regexec(&s->pattern, text, s->pattern.re_nsub + 1, matches, REG_STARTEND) != 0)
            break;
        buffer_append(out, text + copied, (size_t)(matches[0].rm_so - copied));
        append_replacement(s, text, matches, out);
        copied = matches[0].rm_eo;
        from = copied + (matches[0].rm_so == copied);
        if (!s->is_global)
            break;
    }
    buffer_puts(out, text + copied);
}
