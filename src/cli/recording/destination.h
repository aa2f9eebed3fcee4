/* Where `run` and `sample` save their profile. A recording may have taken hours, so neither it nor
 * that of a run beside it is lost without a word. */
#pragma once

#include "model/profile.h"

#include <sys/stat.h>

struct destination {
    char *path;
    bool keeps_old;   /* the file that was there at the start becomes PATH.old */
    struct stat seen; /* of that file, or of what we saved since; all zero for none */
};

/* `chosen` is the argument of -o, or NULL. Free the path afterwards. */
struct destination destination_make(const char *chosen);
/* Writes the profile whole or not at all. If another run has saved its own there meanwhile, that
 * one gets another name, which is told on standard error. */
bool destination_save(struct destination *d, const struct profile *p, struct error *err);
/* After that has failed with `err`: saves the profile wherever it can, and prints the error.
 * Returns the path, to be freed, or NULL. */
char *destination_rescue(const struct profile *p, struct error *err);
