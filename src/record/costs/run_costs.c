#include "record/costs/run_costs.h"

#include "base/text.h"

#define OTHER_PROGRAMS "(other programs)"

static struct volume describe(const struct process *p, const struct book *book,
                              const struct part *part) {
    bool has_parts = p->part > 1 || part_is_dump(part);
    struct volume v = {.unit = {p->number, (uint32_t)p->pid, (uint32_t)p->parent_pid, book->thread,
                                .part = has_parts ? p->part : 0},
                       .command = xstrdup(p->command),
                       .trigger = xstrdup(has_parts ? part->trigger : "")};
    memcpy(v.thread_name, book->name, sizeof v.thread_name);
    return v;
}

static struct volume *find_sum(const struct archive *a, const char *program) {
    for (size_t i = 0; i < a->volumes.count; i++)
        if (a->volumes.items[i].is_sum && strcmp(a->volumes.items[i].command, program) == 0)
            return &a->volumes.items[i];
    return NULL;
}

static struct volume *sum_for(struct archive *a, const struct recorder *r, const struct process *p,
                              const char *program) {
    if (!find_sum(a, program)) {
        a->sums++;
        VEC_PUSH(&a->volumes, (struct volume){.unit.process = p->number,
                                              .command = xstrdup(program),
                                              .trigger = xstrdup(""),
                                              .is_sum = true,
                                              .ledger = ledger_make(r->columns),
                                              .backlog.ledger = ledger_make(r->columns)});
    }
    return find_sum(a, program);
}

void archive_init(struct archive *a) {
    *a = (struct archive){0};
    strings_init(&a->programs);
}

/* The name under which a process is summed. */
static const char *meet_program(struct archive *a, const struct process *p, bool *is_first) {
    const char *name = text_base_name(p->program);
    size_t known = a->programs.texts.count;
    for (uint32_t i = 0; i < known; i++)
        if (strcmp(strings_text(&a->programs, (str_id){i}), name) == 0)
            return name;
    if (known > ARCHIVE_MAX_PROGRAMS)
        return OTHER_PROGRAMS;
    strings_intern(&a->programs, name, strlen(name));
    *is_first = true;
    return name;
}

struct backlog *archive_backlog_for(const struct archive *a, const struct process *p) {
    struct volume *sum = p->is_root ? NULL : find_sum(a, text_base_name(p->program));
    return sum ? &sum->backlog : NULL;
}

void archive_add_part(struct archive *a, struct recorder *r, struct process *p,
                      const struct part *part) {
    size_t rows = 0;
    for (size_t i = 0; i < p->books.count; i++)
        rows += ledger_rows(&p->books.items[i].ledger);
    bool is_dump = part_is_dump(part);
    bool has_room =
        a->volumes.count - a->sums < ARCHIVE_MAX_BOOKS && a->rows + rows <= ARCHIVE_MAX_ROWS;
    /* A program's first process costs no more apart than as the start of a sum. */
    bool is_first = false;
    const char *program = meet_program(a, p, &is_first);
    bool is_apart =
        !p->backlog && (has_room || is_first || (p->is_root && part->cause == PART_LAST));
    a->rows += is_apart ? rows : 0;
    a->summed_parts += !is_apart && is_dump;
    a->summed_processes += !is_apart && !is_dump;
    for (size_t i = 0; i < p->books.count; i++) {
        struct book *book = &p->books.items[i];
        a->has_summed_threads |= !book->thread;
        if (is_apart) {
            VEC_PUSH(&a->volumes, describe(p, book, part));
            a->volumes.items[a->volumes.count - 1].ledger = ledger_make(r->columns);
        }
        struct volume *v =
            is_apart ? &a->volumes.items[a->volumes.count - 1] : sum_for(a, r, p, program);
        ledger_move(p->backlog ? &p->backlog->ledger : &v->ledger, &book->ledger,
                    &r->harvester.pen);
    }
}

static unit_id add_unit(struct profile *p, const struct volume *v, int rank) {
    struct unit unit = v->unit;
    unit.rank_plus_one = (uint32_t)(rank + 1);
    unit.command = profile_string(p, v->command);
    unit.trigger = profile_string(p, v->trigger);
    unit.thread_name =
        profile_string(p, unit.thread || v->is_sum ? v->thread_name : "(later threads)");
    return profile_add_unit(p, &unit);
}

void archive_publish_part(struct recorder *r, struct process *p, const struct part *part,
                          int rank) {
    for (size_t i = 0; i < p->books.count; i++) {
        struct volume v = describe(p, &p->books.items[i], part);
        recorder_publish(r, &p->books.items[i].ledger, add_unit(namer_settle(r->namer), &v, rank));
        free(v.command);
        free(v.trigger);
    }
}

void archive_publish(struct archive *a, struct recorder *r, int rank, bool empties) {
    struct profile *p = namer_settle(r->namer);
    for (size_t i = 0; i < a->volumes.count; i++) {
        struct volume *v = &a->volumes.items[i];
        if (v->is_sum)
            harvest_backlog(&r->harvester, &v->backlog, &v->ledger);
        recorder_publish(r, &v->ledger, add_unit(p, v, rank));
        if (empties)
            ledger_free(&v->ledger);
    }
    if (a->summed_processes)
        profile_warn(p,
                     "%s later processes are summed by program and not listed one by one; all "
                     "their cost is counted.",
                     text_grouped((int64_t)a->summed_processes).text);
    if (a->summed_parts)
        profile_warn(p,
                     "%s later dumps are summed and not listed one by one; all their cost is "
                     "counted.",
                     text_grouped((int64_t)a->summed_parts).text);
    if (a->has_summed_threads)
        profile_warn(p,
                     "Threads after a process's first %u are summed and not listed one by one; all "
                     "their cost is counted.",
                     r->recording->engine.separate_threads);
}
