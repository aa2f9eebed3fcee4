/* What `run` does in the recorder: gathers every process into one profile, saves it and sums it up.
 */
#pragma once

#include "cli/recording/destination.h"
#include "record/costs/run_costs.h"

struct run_output {
    struct destination destination;
    char *const *argv;
    bool is_quiet;
    int rank; /* or -1 */
    struct strings warnings;

    struct run_costs costs;
    uint64_t unshown_warnings;
    unsigned dumps;
    char *dumped_file;
    bool engine_failed;
};

struct recorder_client run_output_client(struct run_output *output);
void run_output_warn(struct run_output *output, const char *sentence);
