/* Probes that run together, before one instruction, and share their scratch registers. A probe
 * finds its line among the hints of cache_model.h and stamps it, or else leaves for its site.
 *
 * A group changes no register that it has not borrowed. So a fault or a signal after it needs no
 * undoing: the probes of the instructions that are left run again, and then hit. */
#pragma once

#include "engine/arch/x86/simulate/probes.h"

struct probe_group {
    struct writer *w;
    uint32_t start, index; /* that instruction, and the one being probed */
    enum gpr first, second;
    bool must_keep_flags;
    bool holds_flags;  /* in ax */
    int32_t sp_offset; /* at `index`, from rsp at `start` */
    /* Pushes or pops that the next one's probe answers for. */
    struct probe_site *first_skipped, *last_skipped;
};

/* ---- simulate_group.c ---- */

enum gpr group_borrow(struct probe_group *g, enum gpr reg);
/* The flags may be changed between these two; rax is not the program's then. */
void group_hold_flags(struct probe_group *g);
void group_release_flags(struct probe_group *g);

/* ---- simulate_probes.c ---- */

/* `size` lets it begin a larger struct. `order` is as for emit_access_probe(). */
struct probe_site *create_site(const struct probe_group *g, enum site_kind kind, size_t size,
                               enum engine_event miss, uint32_t order);
void emit_name_site(struct emitter *e, const struct probe_site *site);
/* Puts the access's address in the first register, and holds the flags. */
void emit_place(struct probe_group *g, const struct instruction *in, const struct access *access);
void emit_hint_of(struct emitter *e, enum gpr hint, enum gpr address, uint32_t line);

/* `known` describes the path up to the instruction, and is moved past it. */
void emit_fetch_probes(struct probe_group *g, const struct instruction *in, struct fetched *known);
/* With EVENTS_USE, in its place: for `count` instructions that run in a row and have bytes in the
 * line. */
void emit_fetches_probe(struct probe_group *g, const struct instruction *in, uint32_t count,
                        uint64_t line, struct fetched *known);
/* `order` is 1 for an instruction's second access. */
void emit_access_probe(struct probe_group *g, const struct instruction *in,
                       const struct access *access, uint32_t order);
/* For a push or a pop that has no byte outside the lines of the probes before and after it. */
void skip_access_probe(struct probe_group *g, const struct access *access);
void emit_lanes_probe(struct probe_group *g, const struct instruction *in,
                      const struct accesses *all);
/* Before a repeated string instruction. */
void emit_turns_site(struct probe_group *g, const struct instruction *in,
                     const struct accesses *all);

/* ---- models.c ---- */

/* What a way must hold for the site's access to need nothing more than its probe. */
struct x64_mem line_that_hits(const struct probe_site *site, enum gpr way);
bool can_probe_size(uint32_t size);
/* After a hit. The first register has the access's offset in its line. Both change it. */
void emit_use_at_offset(const struct probe_group *g, const struct probe_site *site);
void emit_constant_use(const struct probe_group *g, const struct probe_site *site);

/* ---- data.c ---- */

void emit_data_probes(struct probe_group *g, const struct instruction *in,
                      const struct accesses *all);
/* The flags of the mark between those probes and their instruction. */
uint8_t data_probes_mark(const struct instruction *in, const struct accesses *all);
void undo_data_probes(struct thread *t, uint8_t flags);
