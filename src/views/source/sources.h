/* Finding and reading the source files that a profile names. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

#include <time.h>

enum { SOURCE_MAX_BYTES = 64 << 20 };

struct source_options {
    const char *const *folders; /* searched for ever shorter ends of a path that is not there */
    size_t folder_count;
    const char *const *maps; /* "OLD=NEW": replaces the start of a path; the first that fits wins */
    size_t map_count;
    const char *profile_path; /* relative paths are tried beside it too; may be NULL */
};

struct source {
    const char *path; /* where it was found, or NULL */
    bool is_newer;    /* it changed after the profile was made */
    VEC(const char *) lines;
};

struct sources {
    const struct profile *profile;
    struct source_options options;
    time_t made;                     /* 0 if unknown */
    const char *working_folder;      /* or NULL */
    const struct sources *successor; /* of the profile that this one is compared with, or NULL */
    struct table known;
    VEC(struct source *) files; /* by row of `known` */
    struct arena arena;
};

void sources_init(struct sources *sources, const struct profile *p,
                  const struct source_options *options);
void sources_free(struct sources *sources);

/* Where the regular file that the profile calls `name` is now, or NULL. */
const char *sources_locate(struct sources *sources, const char *name);
/* Reads the file on first use. Never NULL. */
const struct source *sources_find(struct sources *sources, str_id file);
/* Appends a line, which counts from 1, with its tabs expanded. Past the end there is nothing. */
void source_append_line(struct buffer *b, const struct source *source, uint32_t line);
/* A hash of a line's text without its indentation, or 0 if the text is blank or not at hand. A
 * file that is newer than the profile counts as at hand only if `may_be_newer`. */
uint64_t sources_hash_line(struct sources *sources, str_id file, uint32_t line, bool may_be_newer);
