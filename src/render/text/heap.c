/* The questions that a profile of the heap answers. */
#include "render/text/printer.h"

static const struct heap_question {
    const char *event, *heading;
} questions[] = {
    {"peak_bytes", "Who holds the peak"},
    {"allocs", "Who allocates most often"},
    /* The summary has no room for these. */
    {"temporary_allocs", "Who makes temporary blocks"},
    {"leaked_bytes", "Who holds what is left at the end"},
};

enum { BRIEF_QUESTIONS = 2 };

bool printer_leads_with_heap(const struct printer *p) {
    return strcmp(p->views[0]->event->name, questions->event) == 0;
}

/* Where none of the cost is the user's, the libraries' functions answer. */
static void print_answer(struct printer *p, size_t event, const char *heading, size_t top) {
    if (print_my_code_under(p, heading, event, top, 1))
        return;
    struct printer alone;
    printer_open(&alone, p->page, p->subject, &p->views[0]->query, &event, 1);
    alone.threshold = p->threshold;
    alone.is_brief = p->is_brief;
    if (alone.views[0]->totals[NEW].whole)
        print_functions(&alone, top);
    p->estimates = p->estimates ? p->estimates : alone.estimates;
    printer_close(&alone);
}

void print_heap(struct printer *p, size_t top) {
    for (size_t i = 0; i < (p->is_brief ? BRIEF_QUESTIONS : COUNT_OF(questions)); i++) {
        int event = subject_find_event(p->subject, questions[i].event);
        if (event >= 0)
            print_answer(p, (size_t)event, questions[i].heading, top);
    }
}
