#include "formats/callgrind_name.h"

#include "base/text.h"

/* The first quote that starts a suffix, as opposed to a Rust lifetime (<'a>, &'a), LLVM's
 * ::'lambda'() or a prime at the end of a name. */
static const char *find_suffix(const char *name) {
    for (const char *quote = name; (quote = strchr(quote, '\'')); quote++) {
        const char *closing = strchr(quote + 1, '\'');
        if (closing &&
            (text_starts_with(quote, "'lambda") || text_starts_with(quote, "'unnamed")) &&
            quote > name && quote[-1] == ':')
            quote = closing;
        else if (quote > name && !strchr("<&(, ", quote[-1]) && quote[1] && quote[1] != '\'')
            return quote;
    }
    return NULL;
}

void callgrind_split_name(struct profile *p, str_id full_name, bool may_have_callers,
                          struct func *func) {
    const char *name = profile_text(p, full_name);
    const char *suffix = may_have_callers ? find_suffix(name) : strrchr(name, '\'');
    func->name = full_name;
    if (!suffix || suffix == name)
        return;
    const char *callers = suffix;
    size_t digits = strspn(suffix + 1, "0123456789");
    char after = suffix[1 + digits];
    if (digits && digits < 10 && suffix[1] != '0' && (!after || after == '\'')) {
        func->depth = (uint32_t)strtoul(suffix + 1, NULL, 10) - 1;
        callers += func->depth ? 1 + digits : 0;
    }
    if (!func->depth && !may_have_callers)
        return;
    func->name = strings_intern(&p->strings, name, (size_t)(suffix - name));
    func->callers = profile_string(p, callers);
}

void callgrind_append_name(struct buffer *b, const struct profile *p, const struct func *func) {
    buffer_puts(b, profile_text(p, func->name));
    if (func->depth)
        buffer_printf(b, "'%llu", func->depth + 1ULL);
    buffer_puts(b, profile_text(p, func->callers));
}
