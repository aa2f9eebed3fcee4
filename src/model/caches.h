/* The simulated caches that a profile describes among its facts. */
#pragma once

#include "model/profile.h"

/* A simulated cache. */
struct cache_info {
    char name[4]; /* "D1" */
    int64_t bytes, line_bytes, ways;
};

enum { MAX_CACHES = 4 };

/* Returns how many the profile describes. */
size_t profile_caches(const struct profile *p, struct cache_info *caches);
/* Names the first cache that both describe, but not alike: "D1: 32768,8,64, then 4096,8,64". The
 * caller frees the text. NULL if there is none. */
char *profile_compare_caches(const struct profile *first, const struct profile *second);
