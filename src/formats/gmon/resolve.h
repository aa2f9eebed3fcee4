/* Joins the addresses of a gmon.out to the routines of its executable. */
#pragma once

#include "formats/gmon/gmon.h"
#include "symbols/gprof/routines.h"

struct gmon_target gmon_target_of(const struct binary *b);

/* Some C libraries record a program's run-time addresses. Where the histogram shows by how much
 * they are off, this turns them into link-time ones. A list of symbols does not tell where the last
 * one ends, so with a NULL `b` it settles that too. */
void gmon_fit_addresses(struct gmon *g, struct routine_table *r, struct binary *b);

/* Removes the optional routines that have no sample, call or block. `b` may be NULL. */
void gmon_drop_idle_routines(const struct gmon *g, struct routine_table *r, const struct binary *b);

/* Adds each routine's part of the samples to `samples`, and returns the samples that fell in none.
 * A bin that straddles routines is shared by overlap. gprof divides that by the mean width of a bin
 * and not by the bin's own, so that its shares can add up to more than the whole. */
double gmon_share_samples(const struct gmon *g, const struct routine_table *r,
                          bool rounds_like_gprof, double *samples);

/* The share of the samples that lies in wide bins with several functions in each, or 0 if it is too
 * small to matter. Which of those functions a sample is of can only be guessed. */
double gmon_guessed_share(const struct gmon *g, const struct routine_table *r);

/* Appends the names of the other functions that were folded into a routine's code, with `separator`
 * between them. */
void gmon_list_folded(struct binary *b, const struct gprof_routine *routine, const char *separator,
                      struct buffer *names);

/* Finds the routine that made the call, and the function that was called. False if either lies
 * outside the routines. `b` may be NULL. */
bool gmon_resolve_arc(const struct gmon_arc *arc, const struct routine_table *r,
                      const struct binary *b, uint32_t *caller, uint32_t *callee);

typedef void gmon_listener(void *context, const char *sentence);

/* Tells, with the remedy, what the files cannot show and where they may mislead. `b` may be NULL.
 */
void gmon_explain(const struct gmon *g, const struct routine_table *r, struct binary *b,
                  gmon_listener *listen, void *context);

/* The value of a defined symbol. */
bool gmon_find_symbol(struct binary *b, const char *name, uint64_t *address);
/* Whether a symbol, defined or not, begins with one of the prefixes, which end with NULL. */
bool gmon_has_symbol_like(struct binary *b, const char *const *prefixes);
