/* The output of `arcprof diff` for two folders. */
#pragma once

#include "render/text/compare/changes.h"
#include "views/compare/suite.h"

struct suite_report {
    struct page *page;
    const struct suite *suite;
    const char *folders[SIDES];
    const char *skipped_files; /* a sentence, or NULL */
    bool is_gate;
    bool lists_all; /* every check has a row, not just each benchmark's worst */
};

/* The verdict, the table, the benchmarks that one side lacks, and the warnings. */
void print_suite(const struct suite_report *r);
void print_suite_warnings(const struct suite_report *r, struct page *page);
/* A heading, and each check that failed. */
void print_benchmark_failure(const struct benchmark *b, struct page *page);

/* The members of the page's open object, but for "benchmarks". */
void print_suite_json(const struct suite_report *r);
/* The members of one of those, but for "diff". */
void print_benchmark_json(const struct benchmark *b, struct json *json);
