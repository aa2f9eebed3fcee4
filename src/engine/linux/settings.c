/* Settings that would bind the engine along with the program, so that the engine keeps them in the
 * kernel's place: limits on memory, locked memory, and the rule against writable code. */
#include "engine/linux/syscalls.h"

#include "engine/runtime/base/limits.h"
#include "engine/translate/code_cache.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* ---- Limits ---- */

static long change_limit(struct thread *t, int kind, uint64_t new_at, uint64_t old_at) {
    struct kept_limit *kept = &t->settings->limits[kind];
    struct rlimit real, wanted;
    SYS(getrlimit, limit_resources[kind], &real);
    struct rlimit old = kept->is_set ? (struct rlimit){kept->soft, kept->hard} : real;
    if (new_at) {
        if (!guest_read(&wanted, new_at, sizeof wanted))
            return -EFAULT;
        if (wanted.rlim_cur > wanted.rlim_max)
            return -EINVAL;
        if (wanted.rlim_max > old.rlim_max && SYS(geteuid) != 0)
            return -EPERM;
        long result = wanted.rlim_max > real.rlim_max
                          ? SYS(setrlimit, limit_resources[kind],
                                (&(struct rlimit){real.rlim_cur, wanted.rlim_max}))
                          : 0;
        if (result != 0)
            return result;
        *kept = (struct kept_limit){wanted.rlim_cur, wanted.rlim_max, true};
        if (thread_is_own(t)) /* a borrower's takes effect at its exec */
            limits_follow();
    }
    return !old_at || guest_write(old_at, &old, sizeof old) ? 0 : -EFAULT;
}

long sys_prlimit(struct thread *t) {
    struct syscall call = syscall_of(t);
    bool is_general = call.number == SYS_prlimit64;
    const uint64_t *arguments = call.arguments + is_general;
    uint32_t pid = is_general ? (uint32_t)call.arguments[0] : 0;
    int kind = 0;
    while (kind < KEPT_LIMITS && limit_resources[kind] != (int)arguments[0])
        kind++;
    if (kind == KEPT_LIMITS || (pid && pid != t->pid && pid != t->tid))
        return syscall_run(t, &call);
    long verdict = filters_consult(t, is_general, UINT32_MAX);
    if (verdict != -EINVAL)
        return verdict;
    return call.number == SYS_getrlimit
               ? change_limit(t, kind, 0, arguments[1])
               : change_limit(t, kind, arguments[1], is_general ? arguments[2] : 0);
}

/* ---- Locked memory ---- */

static bool is_the_programs(uint64_t start, uint64_t end) {
    return (int64_t)start >= 0 && !pages_are_own(start) && !code_cache_overlaps(start, end);
}

/* As mlockall does, it passes over what cannot be filled. */
static long lock_pages(uint64_t start, uint64_t end, int flags) {
    long result = SYS(mlock2, start, end - start, MLOCK_ONFAULT);
    if (result == 0 && !(flags & MCL_ONFAULT))
        SYS(mlock, start, end - start);
    return result;
}

struct locking {
    int flags;
    bool is_over_limit;
};

static void lock_mapping(uint64_t start, uint64_t end, void *context) {
    struct locking *locking = context;
    if (is_the_programs(start, end) && !locking->is_over_limit)
        locking->is_over_limit =
            lock_pages(start, end, locking->flags) == -ENOMEM && page_is_mapped(start);
}

static long lock_current(int flags) {
    struct locking counting = {MCL_ONFAULT, false}, filling = {flags, false};
    if (!mappings_visit(lock_mapping, &counting))
        return SYS(mlockall, MCL_CURRENT | MCL_ONFAULT); /* filling ours would take gigabytes */
    if (counting.is_over_limit)
        SYS(munlockall, 0);
    else if (!(flags & MCL_ONFAULT))
        mappings_visit(lock_mapping, &filling);
    return counting.is_over_limit ? -ENOMEM : 0;
}

long sys_mlockall(struct thread *t) {
    int flags = (int)syscall_argument(t, 0);
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)) ||
        (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
        return syscall_pass_on(t);
    long result = filters_consult(t, 0, 0);
    if (result != -EINVAL)
        return result;
    if (SYS(mlock, 0, 0) == -EPERM)
        return -EPERM;
    result = (flags & MCL_CURRENT) ? lock_current(flags) : 0;
    if (result == 0)
        engine.future_locking = (flags & MCL_FUTURE) ? flags & ~MCL_CURRENT : 0;
    return result;
}

long sys_munlockall(struct thread *t) {
    long result = syscall_pass_on(t);
    if (result == 0)
        engine.future_locking = 0;
    return result;
}

bool settings_lock_new(uint64_t start, uint64_t end) {
    return !engine.future_locking || start >= end ||
           lock_pages(start, end, engine.future_locking) != -ENOMEM;
}

/* ---- Memory that is written and then run ---- */

long sys_write_execute_rule(struct thread *t) {
    struct syscall call = syscall_of(t);
    const uint64_t *arguments = call.arguments;
    uint8_t *rule = &t->settings->write_execute_rule;
    bool is_setting = (int)arguments[0] == PRCTL_SET_MDWE;
    if (SYS(prctl, PRCTL_GET_MDWE) != 0 || arguments[2] || arguments[3] || arguments[4] ||
        (is_setting ? arguments[1] > (RULE_REFUSES_GAIN | RULE_NOT_INHERITED) ||
                          arguments[1] == RULE_NOT_INHERITED
                    : arguments[1] != 0))
        return syscall_run(t, &call);
    long verdict = filters_consult(t, 4, 1);
    if (verdict != -EINVAL)
        return verdict;
    if (!is_setting)
        return *rule;
    if (*rule && *rule != arguments[1])
        return -EPERM;
    *rule = (uint8_t)arguments[1];
    return 0;
}

const char *settings_obstacle(void) {
    return SYS(prctl, PRCTL_GET_MDWE) > 0 ? "its parent forbids writable code (PR_SET_MDWE)" : NULL;
}

void settings_hand_over(const struct thread *t) {
    if (t->settings->write_execute_rule && thread_is_own(t))
        SYS(prctl, PRCTL_SET_MDWE, t->settings->write_execute_rule);
    if (engine.future_locking && thread_is_own(t))
        SYS(mlockall, engine.future_locking);
}
