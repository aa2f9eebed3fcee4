/* The members that `arcprof growth --format json` and the page's plot share. */
#pragma once

#include "render/json/json.h"
#include "views/compare/growth.h"

/* The event, the sizes and the total. */
void json_growth_header(struct json *json, const struct growth *g);
/* A row's figures, but not its name or place. */
void json_growth_figures(struct json *json, const struct growth *g, const struct growth_row *row);
