/* Writing the browser view, for the commands that do. */
#pragma once

#include "cli/reading.h"
#include "render/html/html.h"

/* Whether a page can go to `path`, which must be none of `inputs`. */
bool html_file_check(const char *path, const string_list *inputs, struct error *err);
/* Writes the page of a reading, and says on stderr what it holds. `options` lacks only the subject,
 * the query and the code. */
bool html_file_write(struct reading *r, const char *path, struct html_options options,
                     struct error *err);
