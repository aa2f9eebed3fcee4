/* What the commands that show profiles share: their common options, and the way from files to a
 * subject and a query. */
#pragma once

#include "cli/cli.h"
#include "cli/loading.h"
#include "cli/showing/pager.h"
#include "model/addresses.h"
#include "render/text/printer.h"

struct reading_config {
    int format, colour;
    const char *executable, *events;
    string_list functions, focus, ignore, my_paths, source_folders, prefix_maps;
    const char *process, *thread, *part;
    double threshold; /* below 0 if not given */
    uint64_t top;     /* 0 if not given */
    uint64_t width;
    bool all, full_names, no_pager, machine_view;
    bool my_code;                              /* see struct query */
    const char *old_executable;                /* of a comparison; NULL takes `executable` */
    const struct address_limit *address_limit; /* set by one that needs few instructions */
    bool drops_addresses; /* set by a command that shows nothing finer than a line */
};

option_parser parse_prefix_map;

/* Rows of an option table, for a configuration of type `type` that starts with `reading`. */
#define READING_OPTION(type, field, parser, ...)                                                   \
    { __VA_ARGS__, .parse = (parser), .offset = offsetof(type, reading.field) }
// clang-format off
#define READING_SOURCE_OPTIONS(type)                                                               \
    READING_OPTION(type, my_paths, parse_list, "my-path", 0, "PATTERN",                            \
                   .help = "Count only these source files or objects as your code"),               \
    READING_OPTION(type, source_folders, parse_list, "source-path", 'I', "DIR",                    \
                   .help = "Look for source files here too"),                                      \
    READING_OPTION(type, prefix_maps, parse_prefix_map, "prefix-map", 0, "OLD=NEW",                \
                   .help = "Look under NEW for the files that the profile has under OLD"),         \
    READING_OPTION(type, machine_view, parse_flag, "machine-view", 0, .help = MACHINE_VIEW_HELP),   \
    READING_OPTION(type, executable, parse_text, "exe", 0, "PROGRAM",                              \
                   .help = "The program that wrote a gmon.out")
#define READING_NARROWING_OPTIONS(type)                                                            \
    READING_OPTION(type, focus, parse_list, "focus", 0, "PATTERN",                                 \
                   .help = "Keep only the cost in and below these functions"),                     \
    READING_OPTION(type, ignore, parse_list, "ignore", 0, "PATTERN",                               \
                   .help = "Drop the cost in and below these functions"),                          \
    READING_OPTION(type, process, parse_text, "process", 0, "WHICH",                               \
                   .help = "Keep one process: its number, its pid or its program's name"),         \
    READING_OPTION(type, thread, parse_text, "thread", 0, "WHICH",                                 \
                   .help = "Keep one thread: its number or its name"),                             \
    READING_OPTION(type, part, parse_text, "part", 0, "N", .help = "Keep one dump of the run")
#define READING_OPTIONS(type)                                                                      \
    READING_OPTION(type, events, parse_text, "events", 'e', "A,B",                                 \
                   .help = "Show these events, or all; the first ranks the rows"),                 \
    READING_OPTION(type, top, parse_count, "top", 'n', "N", .help = "Show at most N entries"),     \
    READING_OPTION(type, threshold, parse_percent, "threshold", 0, "PERCENT",                      \
                   .help = "Leave out what costs less than this"),                                 \
    READING_OPTION(type, all, parse_flag, "all", 'a', .help = "Leave nothing out"),                \
    READING_NARROWING_OPTIONS(type),                                                               \
    READING_SOURCE_OPTIONS(type),                                                                  \
    READING_OPTION(type, format, parse_choice, "format", 0, FORMAT_CHOICES,                        \
                   .default_text = "text", .help = "The form of the output"),                      \
    READING_OPTION(type, full_names, parse_flag, "full-names", 0,                                  \
                   .help = "Never shorten names and paths"),                                       \
    READING_OPTION(type, width, parse_count, "width", 0, "COLUMNS",                                \
                   .help = "Fit the text to this width, not the terminal's"),                      \
    READING_OPTION(type, colour, parse_choice, "color", 0, "auto|always|never",                    \
                   .default_text = "auto", .help = "When to use colour"),                          \
    READING_OPTION(type, no_pager, parse_flag, "no-pager", 0, .help = "Do not start a pager")
// clang-format on

/* It points into itself, so it must not move. */
struct reading {
    const struct reading_config *config;
    struct profile profiles[SIDES];
    struct subject subject;
    struct query query; /* the command line's first event, its units, focus and ignore */
    size_t events[PROFILE_MAX_EVENTS]; /* all that it names, or else those that say most */
    size_t event_count;
    index_list chosen; /* the functions that --function names, in a profile on its own */

    /* For output as text, CSV, Markdown or JSON. */
    struct page page;
    struct printer printer;
    struct pager pager;
    struct json json;
    struct arena arena;
};

/* A command's main(): parses the options into the configuration that starts with `config`, and
 * returns what `run` does. */
int reading_main(const struct command *command, int argc, char **argv,
                 struct reading_config *config,
                 int (*run)(const struct reading_config *config, const string_list *files));
/* Opens a reading and its printer, calls `write`, prints any error, and returns the exit status. */
int reading_run(const struct reading_config *config, const string_list *files,
                bool (*write)(struct reading *r, struct error *err));
/* Reads and analyses `files`, or the default profile. Call reading_free() whatever the result. */
bool reading_open(struct reading *r, const struct reading_config *config, const string_list *files,
                  struct error *err);
/* The same for two profiles that are compared. */
bool reading_open_pair(struct reading *r, const struct reading_config *config, const char *old_path,
                       const char *new_path, struct error *err);
/* The same where each side is a sum of files. */
bool reading_open_sides(struct reading *r, const struct reading_config *config,
                        const string_list files[SIDES], struct error *err);
/* A reading of nothing, which has only its page. */
void reading_init(struct reading *r, const struct reading_config *config);
void reading_free(struct reading *r);
/* Opens the printer. */
void reading_open_printer(struct reading *r);
/* Starts the output, with the header of a profile on its own. Nothing may fail between this and
 * reading_end(). */
void reading_begin(struct reading *r);
/* The same without header or warnings, for output that is not of this reading alone. */
void reading_begin_output(struct reading *r);
void reading_end(struct reading *r);

/* Sets the printer's threshold and returns the number of rows: the options', or else these. CSV and
 * JSON leave nothing out unless asked to. */
size_t reading_limits(struct reading *r, size_t top, double threshold);
