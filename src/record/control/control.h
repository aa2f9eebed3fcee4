/* Live control. Each recorder listens on an abstract Unix socket, which has no file and vanishes
 * with it, and both ends insist that the other is the same user.
 *
 * A request is one line of fields parted by tabs: a verb, a label, and the pids or program names
 * that it is for (none means all). The answer is lines of the same kind, for each process:
 *
 *     process PID COMMAND INSTRUMENTED EVENTS
 *     code FUNCTIONS FRAGMENTS CALL_SITES        for "status" and "stack", as is
 *     thread NUMBER TID NAME COSTS               which for "stack" is followed, innermost first, by
 *     frame FUNCTION CALLS COSTS
 *
 * and "file PATH" after a dump. Events and costs are parted by spaces. */
#pragma once

#include "record/session/recorder.h"

#include <sys/socket.h>
#include <sys/un.h>

enum { CONTROL_MAX_REQUEST = 16 << 10 };

enum control_verb {
    CONTROL_STATUS,
    CONTROL_STACK,
    CONTROL_DUMP,
    CONTROL_ZERO,
    CONTROL_ON,
    CONTROL_OFF,
    CONTROL_KILL,
    CONTROL_LIST,
    CONTROL_VERBS,
};

extern const char *const control_verbs[CONTROL_VERBS];

/* A socket's name is made of the user id, the tool (run, callgrind or cachegrind) and a pid. */
#define CONTROL_NAME_START "arcprof/%u/%s"

/* Returns the address's length. */
socklen_t control_address(struct sockaddr_un *address, const char *name);
/* The pid at the other end, 0 if that is in a pid namespace out of our sight, or -1 for another
 * user. */
pid_t control_peer(int socket);

/* ---- In the recorder ---- */

/* Returns the socket, or -1: a run does not depend on it. */
int control_listen(const struct engine_config *config);
/* Answers one caller. */
void control_serve(struct recorder *r);

/* ---- In the commands ---- */

struct live_frame {
    const char *function;
    int64_t calls, costs[EVENT_KINDS]; /* the calls from its call site, and this call's costs */
    size_t cost_count;
};

struct live_thread {
    const char *name;
    int64_t number, tid, costs[EVENT_KINDS];
    VEC(struct live_frame) frames; /* innermost first */
};

struct live_process {
    const char *command, *events[EVENT_KINDS];
    const char *file; /* that a dump wrote, or NULL */
    int64_t pid, functions, fragments, call_sites;
    bool is_instrumented;
    size_t event_count;
    VEC(struct live_thread) threads;
};

/* All zero is empty. Its texts are safe to print. */
struct live_processes {
    VEC(struct live_process) list; /* by pid */
    size_t run_count;              /* the recorders that they belong to */
    struct arena arena;
};

struct control_request {
    enum control_verb verb;
    const char *label;          /* of a dump, or NULL */
    const char *tool;           /* NULL takes every tool's runs */
    const char *const *targets; /* pids or program names; none means all */
    size_t target_count;
};

/* Asks this user's recorders. Fails, before it acts on any, if a target is not running, and
 * afterwards if a recorder that may have one is stopped or did not answer in time. */
bool control_ask(const struct control_request *request, struct live_processes *answer,
                 struct error *err);
void control_free(struct live_processes *answer);
