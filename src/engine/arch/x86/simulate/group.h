/* Probes that run together, before one instruction, and share their scratch registers. A probe
 * finds its line among the hints of cache_model.h and stamps it, or else leaves for its site.
 *
 * A group changes no register that it has not borrowed. So a fault or a signal after it needs no
 * undoing: the probes of the instructions that are left run again, and then hit. */
#pragma once

#include "engine/arch/x86/simulate/probes.h"

enum { MAX_FRAME_RUN = 16 };

/* Accesses in a row at fixed offsets from one register, which wait to share a probe. */
struct frame_run {
    enum gpr base;
    uint32_t count;
    int32_t low, high; /* the offsets of the lowest byte, and just past the highest */
    struct frame_access {
        int32_t offset;
        uint16_t size;
        uint8_t index, order, miss;
    } items[MAX_FRAME_RUN];
};

struct probe_group {
    struct writer *w;
    uint32_t start, index; /* that instruction, and the one being probed */
    enum gpr first, second;
    bool must_keep_flags;
    bool holds_flags;  /* in ax */
    int32_t sp_offset; /* at `index`, from rsp at `start` */
    uint32_t probes;   /* of data */
    struct frame_run run;
};

/* ---- group.c ---- */

enum gpr group_borrow(struct probe_group *g, enum gpr reg);
/* The flags may be changed between these two; rax is not the program's then. */
void group_hold_flags(struct probe_group *g);
void group_release_flags(struct probe_group *g);

/* ---- probes.c ---- */

static inline enum engine_event miss_of(const struct access *access) {
    return access->is_write ? EVENT_D1MW : EVENT_D1MR;
}

/* `size` lets it begin a larger struct. `order` is as for emit_access_probe(). */
struct probe_site *create_site(const struct probe_group *g, enum site_kind kind, size_t size,
                               enum engine_event miss, uint32_t order);
void emit_name_site(struct emitter *e, const struct probe_site *site);
/* Puts the access's address in the first register, and holds the flags. */
void emit_place(struct probe_group *g, const struct instruction *in, const struct access *access);
void emit_line_hash(struct emitter *e, enum gpr hash, enum gpr address, uint32_t line,
                    unsigned bits);
/* Puts the site's stamp in the first register. */
void emit_time(const struct probe_group *g, const struct probe_site *site);
/* Code out of line that takes the site to simulate_site(). */
const uint8_t *emit_helper_stub(const struct probe_site *site);

/* `known` describes the path up to the instruction, and is moved past it. */
void emit_fetch_probes(struct probe_group *g, const struct instruction *in, struct fetched *known);
/* With EVENTS_USE, in its place: for `count` instructions that run in a row and have bytes in the
 * line. */
void emit_fetches_probe(struct probe_group *g, const struct instruction *in, uint32_t count,
                        uint64_t line, struct fetched *known);
/* `order` is 1 for an instruction's second access. */
void emit_access_probe(struct probe_group *g, const struct instruction *in,
                       const struct access *access, uint32_t order);
void emit_lanes_probe(struct probe_group *g, const struct instruction *in,
                      const struct accesses *all);
/* Before a repeated string instruction. */
void emit_turns_site(struct probe_group *g, const struct instruction *in,
                     const struct accesses *all);

/* ---- frames.c ---- */

/* In place of emit_access_probe(), if it returns true. */
bool frame_run_add(struct probe_group *g, const struct instruction *in, const struct access *access,
                   uint32_t order);
/* Before any other probe, and at the group's end. */
void emit_frame_run(struct probe_group *g);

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
