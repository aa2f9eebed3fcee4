/* A folder where a profile is expected stands for the profiles in it. */
#pragma once

#include "base/arena.h"
#include "cli/options.h"

/* "-" is none. */
bool is_folder(const char *path);

/* Appends `path` to `files`; or, if it is a folder, its profiles, whose names are in `arena`. */
bool folder_expand(const char *path, string_list *files, struct arena *arena, struct error *err);
