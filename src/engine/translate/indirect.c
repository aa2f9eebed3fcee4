/* Indirect jumps and calls. Every target of a site has an edge of its own, which checks that it is
 * the one meant, and then goes on as a direct branch would.
 *
 * A call's first target follows in line. A site with more, and any jump within a function, hashes
 * the target into a table of its own, whose buckets lead to chains of edges. */
#include "engine/translate/writer.h"

#include "engine/runtime/world.h"

enum { MAX_IN_SMALL_TABLE = 384 };

static bool is_plt_code(uint64_t pc) {
    return code_map_locate(pc).flags & RANGE_STUB;
}

/* A slot of the global offset table seldom changes, once it has been bound. */
uint64_t indirect_usual_target(const struct instruction *in) {
    uint64_t slot = arch_target_slot(in), target;
    if (!slot)
        target = heat_target_of(in->pc);
    else if (!guest_read(&target, slot, sizeof target))
        return 0;
    return code_map_locate(target).is_executable && !is_plt_code(target) ? target : 0;
}

static uint64_t predict(const struct writer *w, const struct instruction *in) {
    const struct fragment *fragment = w->fragment;
    bool is_wanted = fragment->ends_in_call || fragment->stub || fragment->fold;
    return is_wanted && !fragment->is_checked ? indirect_usual_target(in) : 0;
}

struct indirect_site *indirect_create_site(const struct writer *w) {
    struct indirect_site *site =
        (struct indirect_site *)exit_create(w, EXIT_INDIRECT, 0, sizeof *site);
    site->stub = exit_stub(&site->exit);
    return site;
}

static void emit_in_line_edge(struct writer *w, struct indirect_site *site, uint64_t target) {
    site->targets = 1;
    arch_emit_target_check(w->e, site, target);
}

void emit_indirect(struct writer *w, const struct instruction *in) {
    uint64_t target = predict(w, in);
    if (target && w->fragment->stub && arch_emit_bound_stub(w, in, target)) {
        emit_edge(w, target);
        return;
    }
    struct indirect_site *site = arch_emit_indirect(w, in);
    if (target && arch_can_check_in_line(target)) {
        emit_in_line_edge(w, site, target);
        arch_emit_target_found(w->e);
        emit_edge(w, target);
    } else {
        arch_emit_jump(w->e, site->stub);
    }
}

/* Whatever is written next is where the site looks first. */
static void replace_head(struct writer *w, struct indirect_site *site, struct indirect_link *link) {
    if (site->targets == 0 && translate_take_back_jump(site->head))
        return;
    link->head = site->head;
    link->dispatch = w->e->at;
}

static void emit_table_edge(struct writer *w, struct indirect_site *site, uint64_t target,
                            struct indirect_link *link) {
    bool has_outgrown = site->table_size == SMALL_TABLE && site->targets > MAX_IN_SMALL_TABLE &&
                        code_cache_has_room_for_data(LARGE_TABLE * sizeof *site->table);
    if (!site->table || has_outgrown) {
        replace_head(w, site, link);
        site->table_size = has_outgrown ? LARGE_TABLE : SMALL_TABLE;
        site->table = code_cache_alloc_data(site->table_size * sizeof *site->table);
        arch_emit_table_lookup(w->e, site);
    }
    site->targets++;
    arch_emit_table_edge(w->e, site, target, link);
}

const uint8_t *indirect_add_target(struct writer *w, struct exit *exit,
                                   struct indirect_link *link) {
    struct indirect_site *site = (struct indirect_site *)exit;
    const struct fragment *fragment = exit_fragment(exit);
    uint64_t target = arch_indirect_target(w->thread);
    bool is_switch = !fragment->ends_in_call && span_holds(&w->span, target);
    if (fragment->stub && is_plt_code(target) && site->targets == 0 && !exit->linked) {
        /* Lazy binding comes this way once: keep the head for the real target. */
        exit->linked = true;
    } else if (site->targets == 0 && !is_switch && arch_can_check_in_line(target)) {
        replace_head(w, site, link);
        emit_in_line_edge(w, site, target);
    } else {
        emit_table_edge(w, site, target, link);
    }
    const uint8_t *checked = w->e->at;
    arch_emit_target_found(w->e);
    emit_edge(w, target);
    return checked;
}

void indirect_publish(const struct indirect_link *link) {
    if (link->bucket && !world_is_alone(arch_current_thread()))
        arch_synchronize_threads();
    if (link->bucket)
        __atomic_store_n(link->bucket, link->bucket_value, __ATOMIC_RELEASE);
    if (link->chain)
        arch_patch(link->chain, link->entry);
    if (link->head)
        arch_overwrite_with_jump(link->head, link->dispatch);
}
