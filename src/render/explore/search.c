/* Finding rows by what the user types. */
#include "render/explore/explorer.h"

#include "render/shorten.h"

#include <ctype.h>

#define DOTS "..."

void row_pattern_free(struct row_pattern *pattern) {
    if (pattern->has_regex)
        regfree(&pattern->regex);
    free(pattern->text);
    *pattern = (struct row_pattern){0};
}

void row_pattern_set(struct row_pattern *pattern, const char *text) {
    row_pattern_free(pattern);
    pattern->text = xstrdup(text);
    pattern->ignores_case = true;
    for (const char *at = text; *at; at++)
        pattern->ignores_case &= !isupper((uint8_t)*at);
    /* Brackets alone, as in a C++ name, are no reason to think of an expression. */
    pattern->has_regex =
        strpbrk(text, "^$|*+?[\\.") && !strstr(text, DOTS) &&
        regcomp(&pattern->regex, text,
                REG_EXTENDED | REG_NOSUB | (pattern->ignores_case ? REG_ICASE : 0)) == 0;
}

/* Dots stand for what shortening has left out. */
static bool has_pieces(const struct row_pattern *pattern, const char *text) {
    for (const char *piece = pattern->text; text && *piece;) {
        const char *dots = strstr(piece, DOTS);
        size_t length = dots ? (size_t)(dots - piece) : strlen(piece);
        char *word = dots ? xasprintf("%.*s", (int)length, piece) : NULL;
        text = (pattern->ignores_case ? strcasestr : strstr)(text, word ? word : piece);
        text = text ? text + length : NULL;
        piece += length + (dots ? strlen(DOTS) : 0);
        free(word);
    }
    return text;
}

/* A name may have been copied as it is shown, with `std::string` for what that stands for. */
static bool has_pieces_as_shown(const struct row_pattern *pattern, const char *name) {
    if (!strpbrk(pattern->text, ":<(") || !strstr(name, "std::"))
        return false;
    struct buffer shown = {0};
    shorten_raw_name(&shown, name, SIZE_MAX);
    bool has = has_pieces(pattern, buffer_text(&shown));
    buffer_free(&shown);
    return has;
}

bool search_matches(struct explorer *e, const struct row_pattern *pattern,
                    const struct pane_row *row) {
    if (!pattern->text)
        return false;
    struct buffer b = {0};
    const char *text = draw_row_text(e, row, &b);
    bool matches = has_pieces(pattern, text) ||
                   (row->kind == TEXT_NAME && has_pieces_as_shown(pattern, text)) ||
                   (pattern->has_regex && regexec(&pattern->regex, text, 0, NULL, 0) == 0) ||
                   (row->margin && strcmp(row->margin, pattern->text) == 0);
    buffer_free(&b);
    return matches;
}

static void erase_character(struct buffer *b) {
    while (b->count && (b->items[--b->count] & 0xc0) == 0x80) {
    }
}

/* Returns the text without spaces around it, or NULL if the user gave up. */
static const char *ask(struct explorer *e, const char *prompt) {
    struct buffer *typed = &e->message;
    int key = 0;
    typed->count = 0;
    for (e->prompt = prompt; key != '\n' && key != '\r';) {
        draw_screen(e);
        key = terminal_read_key();
        if (key == PRESS_ESCAPE || key == PRESS_HANG_UP ||
            (key == PRESS_BACKSPACE && !typed->count))
            break;
        if (key == PRESS_BACKSPACE)
            erase_character(typed);
        else if (key == PRESS_CONTROL('u') || key == PRESS_CONTROL('w'))
            typed->count = 0;
        else
            terminal_append_key(typed, key);
    }
    while (typed->count && typed->items[typed->count - 1] == ' ')
        typed->count--;
    const char *text = arena_strdup(&e->arena, buffer_text(typed));
    e->prompt = NULL;
    typed->count = 0;
    return key == '\n' || key == '\r' ? text + strspn(text, " ") : NULL;
}

static bool is_named(const char *name, const char *typed) {
    size_t length = strlen(typed);
    return strncmp(name, typed, length) == 0 && (!name[length] || strchr("(@", name[length]));
}

static bool names_function(const struct explorer *e, const char *typed) {
    for (size_t i = 0; i < e->subject->functions.count; i++)
        if (is_named(e->subject->functions.items[i].name, typed))
            return true;
    return false;
}

/* With a `step` of 0 it starts at the cursor's row, and prefers a function of just that name. */
static bool go_to_match(struct explorer *e, int step, bool skips_context) {
    struct pane *p = &e->pane;
    index_list found = {0};
    size_t chosen = 0, before = 0;
    uint32_t current = p->shown.count ? p->shown.items[p->cursor] : 0;
    bool starts_at_top = !step && !screens[e->here.screen]->is_of_function;
    for (uint32_t row = 0; row < p->rows.count; row++) {
        const struct pane_row *at = &p->rows.items[row];
        if ((skips_context && at->kind == TEXT_SOURCE && !at->has) ||
            !search_matches(e, &e->search, at))
            continue;
        before += !starts_at_top && row < current + (step > 0);
        VEC_PUSH(&found, row);
    }
    if (!found.count)
        return false;
    chosen = (before + found.count - (step < 0)) % found.count;
    for (size_t i = found.count; starts_at_top && i--;) {
        const struct pane_row *row = &p->rows.items[found.items[i]];
        chosen = row->kind == TEXT_NAME && is_named(row->text, e->search.text) ? i : chosen;
    }
    pane_go_to(p, &e->folds, found.items[chosen]);
    size_t height = draw_body_height(e);
    if (p->cursor < p->top || p->cursor >= p->top + height)
        p->top = p->cursor - MIN(p->cursor, height / 2);
    explorer_say(e, "Match %zu of %zu for '%s'.%s", chosen + 1, found.count, e->search.text,
                 found.count > 1 ? " n and N go to the others." : "");
    VEC_FREE(&found);
    return true;
}

static void say_not_found(struct explorer *e) {
    index_list found = {0};
    const char *text = e->search.text;
    if (explorer_is_overlaid(e) || !subject_find_functions(e->subject, text, &found))
        explorer_say(e, "Nothing matches '%s'%s.", text,
                     !e->search.has_regex && strpbrk(text, "[\\") ? ", as text or as an expression"
                                                                  : "");
    else if (e->here.query.my_code && !explorer_function(e, *found.items)->is_mine)
        explorer_say(e, "'%s' is library code; m shows that.", text);
    else
        explorer_say(e, "'%s' did not run in this part of the profile; U shows all.", text);
    VEC_FREE(&found);
}

/* What this screen lacks is looked for among all functions. */
static void find(struct explorer *e, int step) {
    /* A function that is only declared among the lines here is not what the user is after. */
    if (go_to_match(e, step, names_function(e, e->search.text)))
        return;
    if (!explorer_is_overlaid(e) && (e->here.screen != SCREEN_FUNCTIONS || e->here.filter)) {
        explorer_go(e, explorer_aim(e, SCREEN_FUNCTIONS, NULL));
        if (go_to_match(e, 0, false))
            return;
        explorer_go_back(e);
    }
    say_not_found(e);
}

void search_ask(struct explorer *e) {
    const char *text = ask(e, "/");
    if (text && *text) {
        row_pattern_set(&e->search, text);
        find(e, 0);
    } else if (text) {
        search_again(e, 1);
    }
}

void search_again(struct explorer *e, int step) {
    if (e->search.text)
        find(e, step);
    else
        explorer_say(e, "There is no search yet; / starts one.");
}

void search_ask_filter(struct explorer *e) {
    const char *text = ask(e, "&");
    if (!text)
        return;
    struct bookmark to = screens[e->here.screen]->is_list ? explorer_mark(e)
                                                          : explorer_aim(e, SCREEN_FUNCTIONS, NULL);
    to.filter = *text ? text : NULL;
    explorer_go(e, to);
}

void search_filter_rows(struct explorer *e) {
    struct pane *p = &e->pane;
    struct row_pattern pattern = {0};
    row_pattern_set(&pattern, e->here.filter);
    size_t kept = 0;
    for (size_t i = 0; i < p->rows.count; i++)
        if (search_matches(e, &pattern, &p->rows.items[i]))
            p->rows.items[kept++] = p->rows.items[i];
    p->rows.count = kept;
    p->start = 0;
    p->remark = kept ? p->remark : "Nothing matches. & and Enter list everything again.";
    row_pattern_free(&pattern);
}
