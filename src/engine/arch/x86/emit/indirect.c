/* Indirect jumps and calls. Every target of a site has an edge of its own, which checks that it is
 * the one meant, and then goes on as a direct branch would.
 *
 * A call's first target follows in line. A site with more, and any jump within a function, hashes
 * the target into a table of its own, whose buckets lead to chains of edges. */
#include "engine/translate/writer.h"

#include "engine/arch/x86/simulate/simulate.h"

enum { SMALL_TABLE = 256, LARGE_TABLE = 65536, MAX_IN_SMALL_TABLE = 384 };

struct site {
    struct exit exit;
    uint8_t *head;       /* an instruction to overwrite when the way of finding edges changes */
    const uint8_t *stub; /* of the exit */
    const uint8_t *miss; /* for the table; each bucket holds an edge's distance from here */
    uint32_t *table;
    uint32_t table_size, targets;
};

static void emit_in_line_edge(struct writer *w, struct site *site, uint64_t target) {
    site->targets = 1;
    emit_rcx_less(w->e, target);
    emit_jump_unless_match(w->e, stub_code.at);
    emit_rcx_plus(&stub_code, target);
    x64_jump(&stub_code, site->stub);
}

static bool is_plt_code(uint64_t pc) {
    return code_map_locate(pc).flags & RANGE_STUB;
}

/* A slot of the global offset table seldom changes, once it has been bound. */
static bool predict(const struct writer *w, const struct instruction *in, uint64_t *target) {
    const struct fragment *fragment = w->fragment;
    if (!(fragment->ends_in_call || fragment->stub) || fragment->is_checked)
        return false;
    if (!in->is_rip_relative || in->segment || !guest_read(target, in->address, sizeof *target))
        *target = heat_target_of(in->pc);
    return code_map_locate(*target).is_executable && !is_plt_code(*target);
}

static struct site *create_site(const struct writer *w) {
    struct site *site = (struct site *)exit_create(w, EXIT_INDIRECT, 0, sizeof *site);
    site->stub = exit_stub(&site->exit);
    return site;
}

/* A PLT stub that is bound needs only a comparison. Should it come to lead elsewhere, it has lost
 * the flags, as it would on its way through the resolver. */
static bool emit_bound_stub(struct writer *w, const struct instruction *in) {
    uint64_t target;
    if (!w->fragment->stub || in->kind != KIND_JUMP_INDIRECT || simulates(EVENTS_BRANCHES) ||
        !in->is_rip_relative || in->segment || !predict(w, in, &target) ||
        MAX(target, in->address) > INT32_MAX ||
        lookahead_dead_flags(&w->span, target) != FLAGS_DEAD)
        return false;
    struct site *site = create_site(w);
    struct x64_mem slot = x64_at(NO_GPR, (int32_t)in->address);
    x64_compare64_immediate(w->e, slot, (int32_t)target);
    x64_jump_if(w->e, IF_NOT_EQUAL, stub_code.at);
    x64_store(&stub_code, CPU(spill), RCX);
    x64_load(&stub_code, RCX, slot);
    x64_keep_in_line(&stub_code, 0, 8);
    site->head = x64_jump(&stub_code, site->stub) - 1;
    x64_nop(&stub_code, 3); /* overwriting the head takes 8 bytes */
    emit_edge(w, target);
    return true;
}

void emit_indirect(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    if (emit_bound_stub(w, in))
        return;
    w->mark->spilled = RCX;
    x64_store(e, CPU(spill), RCX);
    emit_load_target(e, in);
    emit_indirect_probe(w, in);
    if (in->kind == KIND_CALL_INDIRECT) {
        if (w->mode) {
            emit_mode(w, 0);
            emit_mark(w, w->executed - 1, MARK_UNSAFE);
            w->mark->spilled = RCX;
        }
        emit_push_return(w, instruction_end(in));
    }
    struct site *site = create_site(w);
    x64_keep_in_line(e, 0, 8);
    site->head = e->at;
    uint64_t target;
    /* A small displacement would make the head too short to overwrite. */
    if (predict(w, in, &target) && (uint32_t)target + 256 >= 512) {
        emit_in_line_edge(w, site, target);
        x64_load(e, RCX, CPU(spill));
        emit_edge(w, target);
    } else {
        x64_jump(e, site->stub);
    }
}

static uint32_t bucket_of(const struct site *site, uint64_t target) {
    return site->table_size == SMALL_TABLE ? (uint32_t)(target * 81 >> 8) % SMALL_TABLE
                                           : (uint32_t)target % LARGE_TABLE;
}

static void emit_table_lookup(struct emitter *e, struct site *site, uint32_t size) {
    site->table_size = size;
    site->table = code_cache_alloc_data(size * sizeof *site->table);
    site->miss = stub_code.at;
    x64_load(&stub_code, RCX, CPU(target));
    x64_jump(&stub_code, site->stub);

    x64_store(e, CPU(target), RCX);
    if (size == SMALL_TABLE) {
        x64_lea32(e, RCX, (struct x64_mem){0, RCX, RCX, 3, 0});
        x64_lea32(e, RCX, (struct x64_mem){0, RCX, RCX, 3, 0});
        x64_widen_ch(e);
    } else {
        x64_widen_cx(e);
    }
    x64_load32(e, RCX, (struct x64_mem){(int32_t)cache_address(site->table), NO_GPR, RCX, 2, 0});
    x64_lea32(e, RCX, x64_at(RCX, (int32_t)cache_address(site->miss)));
    x64_jump_to_register(e, RCX);
}

/* Just before such an edge stands its jump to the next in the chain. */
static void emit_table_edge(struct emitter *e, struct site *site, uint64_t target,
                            struct indirect_link *link) {
    x64_keep_in_line(e, 1, 4);
    const uint8_t *mismatch = x64_jump(e, site->miss) - 1;
    link->entry = e->at;
    x64_load(e, RCX, CPU(target));
    emit_rcx_less(e, target);
    emit_short_unless_match(e, mismatch);

    site->targets++;
    uint32_t *bucket = &site->table[bucket_of(site, target)];
    if (!*bucket) {
        link->bucket = bucket;
        link->bucket_value = cache_address(link->entry) - cache_address(site->miss);
        return;
    }
    link->chain = (uint8_t *)cache_pointer(cache_address(site->miss) + *bucket) - 4;
    while (x64_target_of(link->chain) != site->miss)
        link->chain = x64_target_of(link->chain) - 4;
}

/* Whatever is written next is where the site looks first. */
static void replace_head(struct writer *w, struct site *site, struct indirect_link *link) {
    if (site->targets == 0 && translate_take_back_jump(site->head))
        return;
    link->head = site->head;
    link->dispatch = w->e->at;
}

const uint8_t *indirect_add_target(struct writer *w, struct exit *exit,
                                   struct indirect_link *link) {
    struct site *site = (struct site *)exit;
    const struct fragment *fragment = exit->fragment;
    uint64_t target = w->thread->gpr[RCX];
    bool is_switch = !fragment->ends_in_call && span_holds(&w->span, target);
    if (fragment->stub && is_plt_code(target) && site->targets == 0 && !exit->linked) {
        exit->linked =
            true; /* lazy binding comes this way once: keep the head for the real target */
    } else if (site->targets == 0 && !is_switch && (uint32_t)target + 256 >= 512) {
        replace_head(w, site, link);
        emit_in_line_edge(w, site, target);
    } else {
        bool has_outgrown = site->table_size == SMALL_TABLE && site->targets > MAX_IN_SMALL_TABLE &&
                            code_cache_has_room_for_data(LARGE_TABLE * sizeof *site->table);
        if (!site->table || has_outgrown) {
            replace_head(w, site, link);
            emit_table_lookup(w->e, site, has_outgrown ? LARGE_TABLE : SMALL_TABLE);
        }
        emit_table_edge(w->e, site, target, link);
    }
    const uint8_t *checked = w->e->at;
    x64_load(w->e, RCX, CPU(spill));
    emit_edge(w, target);
    return checked;
}

void indirect_publish(const struct indirect_link *link) {
    if (link->bucket)
        __atomic_store_n(link->bucket, link->bucket_value, __ATOMIC_RELEASE);
    if (link->chain)
        x64_retarget(link->chain, link->entry);
    if (link->head)
        x64_overwrite_with_jump(link->head, link->dispatch);
}
