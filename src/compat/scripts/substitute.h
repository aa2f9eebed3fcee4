/* The s/OLD/NEW/FLAGS expressions of --mod-filename and --mod-funcname. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

#include <regex.h>

/* All zero changes nothing. */
struct substitution {
    regex_t pattern;
    char *replacement;
    uint8_t groups[10]; /* the pattern's number for the user's group n; (?:...) shifts them */
    size_t group_count;
    bool is_global;
};

/* struct substitution. Takes what Perl's and Python's patterns have in common with POSIX's, and
 * \d, \w, \s, \b and (?:...); refuses the rest. */
option_parser parse_substitution;
void substitution_free(struct substitution *s);

/* Appends the changed `text`. The replacement names groups as \1, \g<1>, $1 or ${1}. */
void substitution_apply(const struct substitution *s, const char *text, struct buffer *out);
