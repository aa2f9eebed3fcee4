/* What the commands that start a program share on the command line. */
#pragma once

#include "cli/cli.h"
#include "record/launch/launch.h"
#include "record/launch/machine.h"

option_parser parse_geometry; /* struct cache_geometry */

/* The rows for a `const char *` and a `bool` at these offsets. */
#define RECORDING_OPTIONS(output, quiet)                                                           \
    {.name = "output",                                                                             \
     .letter = 'o',                                                                                \
     .arg = "FILE",                                                                                \
     .help = "Write the profile to FILE instead of " DEFAULT_PROFILE,                              \
     .parse = parse_text,                                                                          \
     .offset = (output)},                                                                          \
    {                                                                                              \
        .name = "quiet", .letter = 'q', .help = "Print no summary", .parse = parse_flag,           \
        .offset = (quiet)                                                                          \
    }

#define GEOMETRY_OPTION(option, what, field)                                                       \
    {                                                                                              \
        .name = (option), .arg = "SIZE,WAYS,LINE", .help = "Simulate this " what " cache",         \
        .parse = parse_geometry, .offset = (field)                                                 \
    }

/* The rows for a struct machine_choice at offset `base`. Its `cpu` starts as CPU_UNCHOSEN. */
#define MACHINE_OPTIONS(base)                                                                      \
    GEOMETRY_OPTION("I1", "instruction", (base) + offsetof(struct machine_choice, i1)),            \
        GEOMETRY_OPTION("D1", "data", (base) + offsetof(struct machine_choice, d1)),               \
        GEOMETRY_OPTION("LL", "last-level", (base) + offsetof(struct machine_choice, ll)),         \
        {.name = "cpu",                                                                            \
         .arg = cpu_level_names,                                                                   \
         .help = "Show the program one fixed processor, the same on every machine",                \
         .parse = parse_choice,                                                                    \
         .offset = (base) + offsetof(struct machine_choice, cpu)},                                 \
    {                                                                                              \
        .name = "repeatable", .arg = "yes|no", .arg_is_optional = true,                            \
        .help = "Also fix addresses, random numbers and cache sizes", .parse = parse_yes_no,       \
        .offset = (base) + offsetof(struct machine_choice, repeatable)                             \
    }

/* The exit status after a failed launch; `our_fault` where the program is not to blame. */
int launch_status(const struct launch *l, int our_fault);
