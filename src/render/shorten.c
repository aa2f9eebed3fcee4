#include "render/shorten.h"

#include "base/text.h"
#include "model/folded_code.h"
#include "render/page.h"

#include <ctype.h>
#include <string.h>

#define DOTS "..."
enum { DOTS_WIDTH = sizeof DOTS - 1 };

static bool fits(const char *text, size_t width) {
    return !text[page_text_fit(text, width)];
}

void shorten_text(struct buffer *b, const char *printable, size_t width) {
    bool has_dots = !fits(printable, width) && width > DOTS_WIDTH;
    buffer_append(b, printable, page_text_fit(printable, has_dots ? width - DOTS_WIDTH : width));
    buffer_puts(b, has_dots ? DOTS : "");
}

/* The longest end of `text` that fits. */
static const char *fitting_end(const char *text, size_t width) {
    size_t whole = page_text_width(text);
    const char *end = whole > width ? text + page_text_fit(text, whole - width) : text;
    while (!fits(end, width))
        end += MAX(text_utf8_length(end), 1);
    return end;
}

static void shorten_middle(struct buffer *b, const char *text, size_t width) {
    if (fits(text, width) || width < 4 * DOTS_WIDTH) {
        shorten_text(b, text, width);
        return;
    }
    size_t tail = (width - DOTS_WIDTH) / 2;
    shorten_text(b, text, width - tail);
    buffer_puts(b, fitting_end(text, tail));
}

void shorten_path(struct buffer *b, const char *printable, size_t width) {
    const char *end = fitting_end(printable, width);
    const char *slash = end > printable ? strchr(end - 1, '/') : NULL;
    if (end == printable || slash)
        buffer_puts(b, slash ? slash + 1 : printable);
    else
        shorten_middle(b, text_base_name(printable), width);
}

/* What a programmer would have written. */
static const char *const spellings[][2] = {
    {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
     "std::string"},
    {"std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >",
     "std::string"},
    {"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"},
    {"std::basic_string_view<char, std::char_traits<char> >", "std::string_view"},
    {"std::basic_ostream<char, std::char_traits<char> >", "std::ostream"},
    {"std::basic_istream<char, std::char_traits<char> >", "std::istream"},
    {"std::__cxx11::", "std::"},
    {"std::__1::", "std::"},
    {"(anonymous namespace)::", ""},
    {"[abi:cxx11]", ""},
    {" >", ">"},
};

/* Copies a name without its symbol version, with the first of each pair replaced by the second. */
static void replace_all(struct buffer *out, const char *name, const char *const (*pairs)[2],
                        size_t count) {
    while (*name && !text_starts_with(name, "@@")) {
        size_t i = 0;
        while (i < count && (*name != *pairs[i][0] || !text_starts_with(name, pairs[i][0])))
            i++;
        if (i < count) {
            buffer_puts(out, pairs[i][1]);
            name += strlen(pairs[i][0]);
        } else {
            buffer_append(out, name++, 1);
        }
    }
}

static bool is_word(char c) {
    return isalnum((uint8_t)c) || c == '_' || (uint8_t)c >= 0x80;
}

/* The bytes at `at` that go together, such as "operator<<" or "->", whose brackets open nothing. */
static size_t token_length(const char *at) {
    if (text_starts_with(at, "operator()"))
        return strlen("operator()");
    if (text_starts_with(at, "operator") && !is_word(at[8]))
        return 8 + (at[8] == ' ' ? 1 : strspn(at + 8, "<>=-"));
    size_t length = 0;
    while (is_word(at[length]))
        length++;
    return length ? length : text_starts_with(at, "->") ? 2 : 1;
}

static const char *after_brackets(const char *at) {
    size_t depth = 0;
    do {
        depth += *at == '<' || *at == '(';
        depth -= *at == '>' || *at == ')';
        at += token_length(at);
    } while (*at && depth);
    return at;
}

struct trim {
    size_t template_depth; /* arguments nested deeper than this go */
    bool drops_return_type, drops_parameters, drops_inner_scopes;
};

struct trimmer {
    struct buffer *out;
    const struct trim *trim;
    size_t depth, templates; /* brackets that are open, and how many hold template arguments */
    size_t word_start;       /* in `out` */
    bool in_operator, past_parameters;
};

/* Copies or drops what is at `at`, and returns what follows it. */
static const char *trim_token(struct trimmer *t, const char *at) {
    struct buffer *out = t->out;
    char previous = out->count ? out->items[out->count - 1] : '\0';
    /* Rust's "<T as Trait>::f" opens with a bracket that holds no arguments. */
    bool opens_arguments = *at == '<' && out->count && !text_starts_with(at, "<impl ");
    if ((opens_arguments && t->templates >= t->trim->template_depth) ||
        (*at == '(' && at[1] != ')' && previous && t->trim->drops_parameters)) {
        buffer_puts(out, *at == '<' ? "<" DOTS ">" : "(" DOTS ")");
        t->past_parameters |= *at == '(' && !t->depth;
        return after_brackets(at);
    }
    if (t->depth && t->trim->drops_inner_scopes && is_word(previous) &&
        text_starts_with(at, "::")) {
        out->count = MIN(out->count, t->word_start);
        return at + 2;
    }
    if (*at == ' ' && !t->depth && t->trim->drops_return_type && !t->in_operator &&
        !t->past_parameters) {
        out->count = 0;
        return at + 1;
    }
    size_t length = token_length(at);
    t->word_start = out->count;
    t->in_operator |= !t->depth && text_starts_with(at, "operator");
    t->past_parameters |= *at == '(' && !t->depth;
    t->depth += *at == '<' || *at == '(' || *at == '{';
    t->depth -= t->depth && (*at == '>' || *at == ')' || *at == '}');
    t->templates += opens_arguments;
    t->templates -= t->templates && *at == '>';
    buffer_append(out, at, length);
    return at + length;
}

/* What follows the first "::" outside brackets, or NULL. */
static const char *after_scope(const char *at) {
    while (*at && !text_starts_with(at, "::"))
        at = *at == '<' || *at == '(' ? after_brackets(at) : at + token_length(at);
    return *at && at[2] != '{' ? at + 2 : NULL;
}

/* A lambda is told from its neighbours by its number or line alone, so that stays, and the call
 * operator that every lambda has goes. `name` has no "(...)" or "<...>". */
static void shorten_lambda(struct buffer *b, const char *name, size_t width) {
    static const char *const changes[][2] = {{"::operator()()", ""},
                                             {"::operator()", ""},
                                             {" const", ""},
                                             {"()", ""},
                                             {" at line ", ":"}};
    struct buffer brief = {0};
    for (size_t used = 3;
         used <= COUNT_OF(changes) && (!brief.count || !fits(buffer_text(&brief), width)); used++) {
        brief.count = 0;
        replace_all(&brief, name, changes, used);
    }
    const char *text = buffer_text(&brief), *tail = strchr(text, '{');
    if (fits(text, width) || !tail || !fits(tail, width)) {
        buffer_puts(b, fitting_end(text, width));
    } else {
        char *scope = xasprintf("%.*s", (int)(tail - text), text);
        size_t room = width - page_text_width(tail);
        if (room > DOTS_WIDTH)
            shorten_text(b, scope, room);
        buffer_puts(b, tail);
        free(scope);
    }
    buffer_free(&brief);
}

static void drop_scopes(struct buffer *b, const char *name, size_t width) {
    /* The last scope, a class as a rule, says more than the "(...)" and "<...>" do. */
    const char *rest = name;
    for (const char *next; !fits(rest, width) && (next = after_scope(rest)) && after_scope(next) &&
                           !memchr(rest, '{', (size_t)(next - rest));)
        rest = next;
    struct buffer bare = {0};
    for (const char *at = rest; *at;) {
        if (strcmp(at, " const") == 0)
            break;
        bool is_filler = text_starts_with(at, "(" DOTS ")") || text_starts_with(at, "<" DOTS ">");
        buffer_append(&bare, at, is_filler ? 0 : 1);
        at += is_filler ? DOTS_WIDTH + 2 : 1;
    }
    if (!fits(rest, width))
        rest = buffer_text(&bare);
    if (!fits(rest, width) && strstr(rest, "{lambda")) {
        shorten_lambda(b, rest, width);
    } else {
        const char *inner = fits(rest, width) ? NULL : after_scope(rest);
        shorten_middle(b, inner && fits(inner, width) ? inner : rest, width);
    }
    buffer_free(&bare);
}

static void shorten_plain_name(struct buffer *b, const char *printable, size_t width) {
    static const struct trim trims[] = {
        {1, false, false, false}, {1, true, false, true}, {1, true, true, true},
        {0, true, false, true},   {0, true, true, true},
    };
    struct buffer spelled = {0}, trimmed = {0};
    replace_all(&spelled, printable, spellings, COUNT_OF(spellings));
    const char *name = spelled.count ? buffer_text(&spelled) : printable, *best = name;
    for (size_t i = 0; i < COUNT_OF(trims) && !fits(best, width); i++) {
        struct trimmer t = {.out = &trimmed, .trim = &trims[i]};
        trimmed.count = 0;
        t.past_parameters = !strchr(name, '(');
        for (const char *at = name; *at;)
            at = trim_token(&t, at);
        best = buffer_text(&trimmed);
    }
    drop_scopes(b, best, width);
    buffer_free(&spelled);
    buffer_free(&trimmed);
}

void shorten_name(struct buffer *b, const char *printable, size_t width) {
    enum { LEAST_NAME_WIDTH = 8 };
    size_t length = same_code_name_length(printable);
    const char *mark = printable + length;
    if (!*mark) {
        shorten_plain_name(b, printable, width);
        return;
    }
    char *name = xasprintf("%.*s", (int)length, printable);
    size_t least = MIN(page_text_width(name), LEAST_NAME_WIDTH);
    if (least + page_text_width(mark) > width)
        mark = width > LEAST_NAME_WIDTH + strlen(SAME_CODE_MARK "..]") ? SAME_CODE_MARK "..]" : "";
    shorten_plain_name(b, name, width - page_text_width(mark));
    buffer_puts(b, mark);
    free(name);
}

void shorten_raw_name(struct buffer *b, const char *name, size_t width) {
    struct buffer printable = {0};
    text_append_printable(&printable, name);
    shorten_name(b, buffer_text(&printable), width);
    buffer_free(&printable);
}
