/* arcprof explore */
#include "render/explore/explore.h"

#include "cli/reading.h"
#include "cli/showing/code_store.h"

struct explore_config {
    struct reading_config reading;
    bool sum;
    int syntax;
};

static const struct option_spec explore_options[] = {
    READING_OPTION(struct explore_config, functions, parse_list, "function", 'f', "NAME",
                   .help = "Open on this function"),
    READING_OPTION(struct explore_config, events, parse_text, "events", 'e', "EVENT",
                   .help = "Open on this event"),
    READING_OPTION(struct explore_config, my_code, parse_flag, "my-code-only", 0,
                   .help = "Open with library code charged to the lines that call it"),
    READING_NARROWING_OPTIONS(struct explore_config),
    {.name = "sum",
     .help = "Add up two profiles instead of comparing them",
     .parse = parse_flag,
     .offset = offsetof(struct explore_config, sum)},
    {.name = "syntax",
     .arg = "att|intel",
     .default_text = "att",
     .help = "How machine code is written",
     .parse = parse_choice,
     .offset = offsetof(struct explore_config, syntax)},
    READING_SOURCE_OPTIONS(struct explore_config),
    READING_OPTION(struct explore_config, colour, parse_choice, "color", 0, "auto|always|never",
                   .default_text = "auto", .help = "When to use colour"),
};

/* The costliest of the functions that --function names, or NO_FUNCTION without that. */
static bool choose_function(struct reading *r, uint32_t *function, struct error *err) {
    const string_list *patterns = &r->config->functions;
    *function = NO_FUNCTION;
    if (!patterns->count)
        return true;
    struct view *v = view_open(&r->subject, &(struct query){.event = r->query.event});
    index_list ranked = view_functions(v, SORT_INCLUSIVE);
    for (size_t i = 0; subject_is_comparison(&r->subject) && i < patterns->count; i++)
        view_find_functions(v, patterns->items[i], &r->chosen);
    bool *is_chosen = arena_alloc(&r->arena, r->subject.functions.count, sizeof *is_chosen);
    for (size_t i = 0; i < r->chosen.count; i++)
        is_chosen[r->chosen.items[i]] = true;
    for (size_t i = ranked.count; i--;)
        *function = is_chosen[ranked.items[i]] ? ranked.items[i] : *function;
    VEC_FREE(&ranked);
    view_close(v);
    if (*function != NO_FUNCTION)
        return true;
    error_set_cause(err, "no function that ran matches '%s'", *patterns->items);
    return error_set_remedy(err, "leave out --function, and search with /");
}

static bool explore(struct reading *r, bool is_intel, struct error *err) {
    struct machine_code code = code_store_open(&r->subject, is_intel);
    struct explore_options options = {&r->subject, r->query, .machine = &code,
                                      .colour = r->page.colour};
    /* As `arcprof diff` does. */
    options.query.my_code |= subject_is_comparison(&r->subject) && r->subject.has_my_code;
    bool ok = choose_function(r, &options.function, err) && explore_run(&options, err);
    code_store_close(&code);
    return ok;
}

static int run(const struct reading_config *reading, const string_list *files) {
    const struct explore_config *config = (const void *)reading;
    struct reading r;
    struct error err;
    if (!explore_check_terminal(&err))
        return cli_fail(&err, EXIT_ERROR);
    bool ok = files->count == 2 && !config->sum
                  ? reading_open_pair(&r, reading, files->items[0], files->items[1], &err)
                  : reading_open(&r, reading, files, &err);
    ok = ok && explore(&r, config->syntax, &err);
    reading_free(&r);
    return ok ? 0 : cli_fail(&err, EXIT_ERROR);
}

static int explore_main(int argc, char **argv) {
    struct explore_config config = {0};
    return reading_main(&explore_command, argc, argv, &config.reading, run);
}

const struct command explore_command = {
    .name = "explore",
    .operands = "[FILE... | OLD NEW]",
    .summary = "Walk through a profile in the terminal, by keys",
    .details =
        "It opens on the costliest line of your code. The keys 1 to 8 lead to the functions, "
        "the lines, callers and callees, the call tree from the top and from the bottom, a "
        "flame graph, source and machine code. / searches, Backspace goes back, v opens "
        "$VISUAL or $EDITOR at a line, ? lists all keys, and q quits. Two profiles are "
        "compared, and more are added up. The default is " DEFAULT_PROFILE ".",
    .options = explore_options,
    .option_count = COUNT_OF(explore_options),
    .main = explore_main,
};
