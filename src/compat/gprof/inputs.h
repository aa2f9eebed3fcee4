/* The operands of either gprof: an executable and its gmon.out files, or other profiles. */
#pragma once

#include "compat/gprof/settings.h"
#include "model/profile.h"

struct inputs {
    struct binary *binary; /* may be NULL with a symbol listing, and is with other profiles */
    struct gmon gmon;      /* holds no file if the profiles are of another format */
    struct profile profile;
    size_t profile_count;
    struct arena arena;
};

/* Call inputs_free() after a failure too. */
bool inputs_read(struct inputs *inputs, const struct gprof_settings *settings,
                 const string_list *operands, struct error *err);
void inputs_free(struct inputs *inputs);
