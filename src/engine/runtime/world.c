#include "engine/runtime/world.h"

#include "engine/count/time/timing.h"

#include <time.h>

static _Atomic uint32_t resumptions;

void world_poke(const struct thread *t) {
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_QUEUE};
    info.si_value.sival_int = POKE_MARK;
    SYS(rt_tgsigqueueinfo, t->pid, t->tid, SIGSEGV, &info);
}

void world_park(struct thread *t) {
    while (engine.stopper && engine.stopper != t) {
        uint32_t seen = resumptions;
        thread_set_state(t, THREAD_PARKED);
        lock_release(&engine.lock);
        uint64_t rested = timing_rest(t);
        futex_wait(&resumptions, seen, 0);
        world_return(t);
        timing_resume(t, rested);
    }
}

static bool others_run(const struct thread *t) {
    for (const struct thread *other = engine.threads; other; other = other->next)
        if (other != t && other->state == THREAD_RUNNING)
            return true;
    return false;
}

bool world_is_alone(const struct thread *t) {
    enum { MOST_THREADS = 32 };
    return engine.threads_alive <= MOST_THREADS && !others_run(t);
}

static void stop(struct thread *t, uint32_t patience) {
    enum { YIELDS = 20 };
    world_park(t);
    engine.stopper = t;
    for (struct thread *other = engine.threads; other; other = other->next) {
        if (other == t)
            continue;
        other->shared->attention |= ATTENTION_STOP;
        if (other->state == THREAD_RUNNING)
            world_poke(other);
    }
    for (uint32_t round = 0; round < patience && others_run(t); round++) {
        lock_release(&engine.lock);
        if (round < YIELDS)
            SYS(sched_yield);
        else
            SYS(nanosleep, (&(struct timespec){0, 50000}));
        lock_take(&engine.lock);
    }
    for (struct thread *each = engine.threads; each; each = each->next)
        if (each == t || each->state != THREAD_RUNNING)
            thread_seal(each, SEAL_STOPPED);
}

void world_stop(struct thread *t) {
    stop(t, UINT32_MAX);
}

bool world_stop_for_good(struct thread *t) {
    stop(t, 20000); /* a second or two */
    return !others_run(t);
}

void world_resume(void) {
    for (struct thread *each = engine.threads; each; each = each->next)
        thread_set_state(each, each->state);
    engine.stopper = NULL;
    resumptions++;
    if (engine.threads->next)
        futex_wake(&resumptions);
}

void world_leave(struct thread *t) {
    thread_set_state(t, THREAD_IN_SYSCALL);
    lock_release(&engine.lock);
}

void world_sleep_a_moment(struct thread *t) {
    world_leave(t);
    SYS(nanosleep, (&(struct timespec){0, 1000000}));
    world_return(t);
    world_park(t);
}

void world_return(struct thread *t) {
    lock_take(&engine.lock);
    thread_set_state(t, THREAD_RUNNING);
}
