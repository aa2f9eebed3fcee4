/* The names and lines that a JIT compiler gives its code, in either of the two files that perf
 * reads: /tmp/perf-PID.map and jit-PID.dump. Addresses are the process's own. */
#pragma once

#include "base/intern.h"
#include "symbols/spans.h"

#include <stdio.h>

struct jit_line {
    uint64_t offset; /* from the function's start */
    str_id file;
    uint32_t line;
};

struct jit_function {
    uint64_t start, end;
    str_id name;
    size_t first_line, line_count; /* in jit_code.lines, by offset */
};

struct jit_code {
    struct strings strings;
    VEC(struct jit_function) functions; /* in the files' order */
    VEC(struct jit_line) lines;
    /* The same spans twice, labelled by the last and by the first function that was there. */
    span_list latest, earliest;
    bool dump_is_damaged; /* what follows the damage is missing */
};

struct jit_place {
    const char *name;              /* demangled; NULL if no function is known there */
    uint64_t start;                /* of the function */
    const char *file, *first_file; /* there, and at the start; empty if unknown */
    uint32_t line, first_line;
    bool is_reused; /* a function of another name was there earlier */
};

/* Reads both files from their start, and leaves them open. -1 stands for one that is not there. */
void jit_code_read(struct jit_code *code, int map_fd, int dump_fd);
/* Accepts all zero. */
void jit_code_free(struct jit_code *code);
/* Where an address was used twice, the later function wins. */
struct jit_place jit_code_find(const struct jit_code *code, uint64_t address);

/* For the readers of the two files. */
void jit_code_add(struct jit_code *code, struct jit_function function);
str_id jit_code_name(struct jit_code *code, const char *symbol);
void jitdump_read(struct jit_code *code, FILE *file);
