#include "base/text.h"
#include "record/control/control.h"
#include "record/control/exchange.h"

static char *next_text(char **line) {
    static char none[] = "";
    return *line ? strsep(line, "\t") : none;
}

static int64_t next_number(char **line) {
    return strtoll(next_text(line), NULL, 10);
}

static size_t next_costs(char **line, int64_t *costs) {
    size_t count = 0;
    for (char *at = next_text(line); *at && count < EVENT_KINDS;)
        costs[count++] = strtoll(at, &at, 10);
    return count;
}

static void read_process(char *line, struct live_processes *answer) {
    struct live_process p = {.pid = next_number(&line)};
    p.command = next_text(&line);
    p.is_instrumented = next_number(&line);
    for (char *events = next_text(&line); events && p.event_count < EVENT_KINDS;)
        p.events[p.event_count++] = strsep(&events, " ");
    VEC_PUSH(&answer->list, p);
}

static void read_detail(const char *kind, char *line, struct live_process *p) {
    if (strcmp(kind, "file") == 0) {
        p->file = next_text(&line);
    } else if (strcmp(kind, "code") == 0) {
        p->functions = next_number(&line);
        p->fragments = next_number(&line);
        p->call_sites = next_number(&line);
    } else if (strcmp(kind, "thread") == 0) {
        struct live_thread thread = {.number = next_number(&line)};
        thread.tid = next_number(&line);
        thread.name = next_text(&line);
        next_costs(&line, thread.costs);
        VEC_PUSH(&p->threads, thread);
    } else if (strcmp(kind, "frame") == 0 && p->threads.count) {
        struct live_frame frame = {.function = next_text(&line)};
        frame.calls = next_number(&line);
        frame.cost_count = next_costs(&line, frame.costs);
        VEC_PUSH(&p->threads.items[p->threads.count - 1].frames, frame);
    }
}

static void read_reply(struct buffer *reply, struct live_processes *answer) {
    answer->run_count += reply->count > 0;
    char *rest = arena_strdup(&answer->arena, buffer_text(reply));
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *kind = next_text(&line);
        if (strcmp(kind, "process") == 0)
            read_process(line, answer);
        else if (answer->list.count)
            read_detail(kind, line, &answer->list.items[answer->list.count - 1]);
    }
}

static int compare_pids(const void *a, const void *b) {
    return COMPARE(((const struct live_process *)a)->pid, ((const struct live_process *)b)->pid);
}

static bool spell_request(const struct control_request *request, struct buffer *text,
                          struct error *err) {
    buffer_printf(text, "%s\t", control_verbs[request->verb]);
    text_append_printable(text, request->label ? request->label : "");
    for (size_t i = 0; i < request->target_count; i++) {
        buffer_puts(text, "\t");
        text_append_printable(text, request->targets[i]);
    }
    buffer_puts(text, "\n");
    return text->count < CONTROL_MAX_REQUEST ||
           error_set_cause(err, "the label and the names pass %d bytes", CONTROL_MAX_REQUEST);
}

/* Only one recorder can have a pid, so once it has answered the others do not matter. */
static bool has_pid(const struct exchange *exchange, const void *target) {
    char *line = xasprintf("process\t%s\t", (const char *)target);
    bool has = exchange->reply.count >= strlen(line) &&
               memcmp(exchange->reply.items, line, strlen(line)) == 0;
    free(line);
    return has;
}

/* Marks the recorders that have the target, and notes in `*silent` one that did not answer and may
 * have it too. */
static bool find_target(struct exchanges *all, const char *target, bool *is_wanted,
                        const struct exchange **silent, struct error *err) {
    struct buffer text = {0};
    bool ok =
        spell_request(&(struct control_request){CONTROL_LIST, NULL, NULL, &target, 1}, &text, err);
    if (ok)
        exchanges_run(all, NULL, &text, has_pid, target);
    buffer_free(&text);
    bool is_found = false, is_settled = false;
    for (size_t i = 0; ok && i < all->list.count; i++) {
        const struct exchange *exchange = &all->list.items[i];
        bool has_it = exchange->is_answered && exchange->reply.count;
        is_wanted[i] |= has_it;
        is_found |= has_it;
        is_settled |= has_it && has_pid(exchange, target);
    }
    const struct exchange *unanswered =
        ok && !is_settled ? exchanges_first_silent(all, NULL) : NULL;
    *silent = *silent ? *silent : unanswered;
    if (!ok || is_found)
        return ok;
    if (unanswered)
        return exchange_explain_silence(unanswered, err);
    error_set_cause(err, "no process of yours with the pid or name '%s' is being profiled", target);
    return error_set_remedy(err, "give no argument to list those that are");
}

static bool ask(struct exchanges *all, const struct control_request *request,
                const struct buffer *text, struct live_processes *answer, struct error *err) {
    bool *is_wanted =
        request->target_count ? xcalloc(all->list.count + 1, sizeof *is_wanted) : NULL;
    const struct exchange *silent = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < request->target_count; i++)
        ok = find_target(all, request->targets[i], is_wanted, &silent, err);
    if (ok) {
        exchanges_run(all, is_wanted, text, NULL, NULL);
        for (size_t i = 0; i < all->list.count; i++)
            if (all->list.items[i].is_answered)
                read_reply(&all->list.items[i].reply, answer);
        VEC_SORT(&answer->list, compare_pids);
        silent = silent ? silent : exchanges_first_silent(all, is_wanted);
        ok = !silent || exchange_explain_silence(silent, err);
    }
    free(is_wanted);
    return ok;
}

bool control_ask(const struct control_request *request, struct live_processes *answer,
                 struct error *err) {
    struct exchanges all = {0};
    struct buffer text = {0};
    bool ok = spell_request(request, &text, err) && exchanges_find(&all, request->tool, err) &&
              ask(&all, request, &text, answer, err);
    exchanges_free(&all);
    buffer_free(&text);
    return ok;
}

void control_free(struct live_processes *answer) {
    for (size_t i = 0; i < answer->list.count; i++) {
        struct live_process *p = &answer->list.items[i];
        for (size_t k = 0; k < p->threads.count; k++)
            VEC_FREE(&p->threads.items[k].frames);
        VEC_FREE(&p->threads);
    }
    VEC_FREE(&answer->list);
    arena_free(&answer->arena);
    *answer = (struct live_processes){0};
}
