#include "engine/requests/aside.h"

#include "engine/count/calls.h"
#include "engine/count/collect.h"

struct aside {
    struct aside *outer;
    uint64_t pc;
    struct arch_aside kept;
};

void aside_begin(struct thread *t, uint64_t function, const uint64_t arguments[3]) {
    struct aside *aside = heap_alloc(sizeof *aside);
    aside->outer = t->aside;
    aside->pc = t->pc;
    t->aside = aside;
    collect_attend(t);
    calls_push_barrier(t);
    arch_begin_aside(t, &aside->kept,
                     (uint64_t[]){t->number, arguments[0], arguments[1], arguments[2]});
    t->pc = function;
    if (!arch_push_call(t, ASIDE_RETURN_PC))
        signals_raise_access_fault(t, thread_sp(t) - ARCH_CALL_PUSHES);
}

void aside_end(struct thread *t) {
    struct aside *aside = t->aside;
    if (t->barrier->below) /* unless the function has switched stacks */
        calls_pop_barrier(t);
    uint64_t result = arch_end_aside(t, &aside->kept);
    arch_answer_client_request(&t->registers, result);
    t->pc = aside->pc;
    t->aside = aside->outer;
    heap_free(aside, sizeof *aside);
    collect_attend(t);
}
