/* The table of totals that Callgrind and Cachegrind print at a process's end. */
#include "base/text.h"
#include "compat/valgrind/log.h"

#include <inttypes.h>

/* A figure and the two that make it up. */
struct split {
    int64_t first, second;
};

struct totals_table {
    struct buffer text;
    int widths[3];
    const char *first_word, *second_word; /* after the parts of a count */
};

static int width_of(int64_t value) {
    return (int)strlen(text_grouped(value).text);
}

static double percent(int64_t part, int64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void put_count(struct totals_table *s, const char *label, int64_t count) {
    buffer_printf(&s->text, "%-14s %*s\n", label, s->widths[0], text_grouped(count).text);
}

static void put_rate(struct totals_table *s, const char *label, int64_t part, int64_t whole) {
    buffer_printf(&s->text, "%-14s %*.2f%%\n", label, s->widths[0] - 1, percent(part, whole));
}

static void put_split_count(struct totals_table *s, const char *label, struct split n) {
    buffer_printf(&s->text, "%-14s %*s  (%*s %s + %*s %s)\n", label, s->widths[0],
                  text_grouped(n.first + n.second).text, s->widths[1], text_grouped(n.first).text,
                  s->first_word, s->widths[2], text_grouped(n.second).text, s->second_word);
}

static void put_split_rate(struct totals_table *s, const char *label, struct split part,
                           struct split whole) {
    buffer_printf(&s->text, "%-14s %*.1f%% (%*.1f%%%*s + %*.1f%%%*s)\n", label, s->widths[0],
                  percent(part.first + part.second, whole.first + whole.second), s->widths[1],
                  percent(part.first, whole.first), (int)strlen(s->first_word), "", s->widths[2],
                  percent(part.second, whole.second), (int)strlen(s->second_word), "");
}

static void put_caches(struct totals_table *s, const int64_t *n, bool is_cachegrind) {
    struct split data = {n[EVENT_DR], n[EVENT_DW]}, d1 = {n[EVENT_D1MR], n[EVENT_D1MW]};
    struct split lld = {n[EVENT_DLMR], n[EVENT_DLMW]}, ll = {lld.first + n[EVENT_ILMR], lld.second};
    s->first_word = is_cachegrind ? "rd  " : "rd";
    s->second_word = "wr";
    put_count(s, "I1  misses:", n[EVENT_I1MR]);
    put_count(s, "LLi misses:", n[EVENT_ILMR]);
    put_rate(s, "I1  miss rate:", n[EVENT_I1MR], n[EVENT_IR]);
    put_rate(s, "LLi miss rate:", n[EVENT_ILMR], n[EVENT_IR]);
    buffer_puts(&s->text, "\n");
    put_split_count(s, is_cachegrind ? "D refs:" : "D   refs:", data);
    put_split_count(s, "D1  misses:", d1);
    put_split_count(s, "LLd misses:", lld);
    put_split_rate(s, "D1  miss rate:", d1, data);
    put_split_rate(s, "LLd miss rate:", lld, data);
    buffer_puts(&s->text, "\n");
    put_split_count(s, "LL refs:", (struct split){d1.first + n[EVENT_I1MR], d1.second});
    put_split_count(s, "LL misses:", ll);
    put_split_rate(s, "LL miss rate:", ll, (struct split){data.first + n[EVENT_IR], data.second});
}

static void put_branches(struct totals_table *s, const int64_t *n) {
    struct split all = {n[EVENT_BC], n[EVENT_BI]}, missed = {n[EVENT_BCM], n[EVENT_BIM]};
    s->first_word = "cond";
    s->second_word = "ind";
    buffer_puts(&s->text, "\n");
    put_split_count(s, "Branches:", all);
    put_split_count(s, "Mispredicts:", missed);
    put_split_rate(s, "Mispred rate:", missed, all);
}

static void put_collected(struct buffer *text, uint64_t events, const int64_t *totals) {
    buffer_puts(text, "Events    :");
    for (int event = 0; event < EVENT_KINDS; event++)
        if (events >> event & 1)
            buffer_printf(text, " %s", event_name(event));
    buffer_puts(text, "\nCollected :");
    for (int event = 0; event < EVENT_KINDS; event++)
        if (events >> event & 1)
            buffer_printf(text, " %" PRId64, totals[event]);
    buffer_puts(text, "\n\n");
}

void log_summary(struct log *log, const struct process *p, uint64_t events, const int64_t *totals) {
    bool is_cachegrind = log->config->is_cachegrind;
    struct totals_table s = {.widths = {width_of(totals[EVENT_IR]),
                                        width_of(MAX(totals[EVENT_DR], totals[EVENT_BC])),
                                        width_of(MAX(totals[EVENT_DW], totals[EVENT_BI]))}};
    buffer_puts(&s.text, "\n");
    if (p->signal)
        buffer_printf(&s.text, "Process terminating with default action of signal %d (%s)\n\n",
                      p->signal, strsignal(p->signal));
    if (!is_cachegrind)
        put_collected(&s.text, events, totals);
    put_count(&s, is_cachegrind ? "I refs:" : "I   refs:", totals[EVENT_IR]);
    if (events & EVENTS_CACHE)
        put_caches(&s, totals, is_cachegrind);
    if (events & EVENTS_BRANCHES)
        put_branches(&s, totals);
    log_write(log, p, '=', buffer_text(&s.text));
    buffer_free(&s.text);
}
