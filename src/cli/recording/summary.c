#include "cli/recording/summary.h"

#include "analysis/runtimes/restate.h"
#include "cli/showing/code_store.h"
#include "render/text/printer.h"

static void write_subject(struct page *page, struct subject *s, const char *path) {
    size_t events[PROFILE_MAX_EVENTS];
    struct view *any = view_open(s, &(struct query){0});
    struct printer p;
    printer_open(&p, page, s, &any->query, events, view_telling_events(any, events));
    struct machine_code code = code_store_open(s, false);
    print_run_summary(&p, &code, path);
    code_store_close(&code);
    printer_close(&p);
    view_close(any);
}

void summary_print(FILE *out, const struct profile *profile, const char *path) {
    struct profile copy;
    struct cycle_model model;
    struct subject s;
    struct error err;
    profile_init(&copy);
    /* Another thread may be saving the profile, so a copy is changed. */
    if ((metrics_cycle_model(profile, &model) || runtimes_are_in(profile)) &&
        runtimes_restate_copy(&copy, profile, path, &err)) {
        metrics_add_cycles(&copy);
        profile = &copy;
    }
    /* Standard error has no buffer, and the program's children may still be writing to it. */
    struct page page = page_for(out, FORMAT_TEXT);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    page.out = memory ? memory : out;
    if (subject_open(&s, &(struct subject_options){.sides[NEW] = {profile, .origin = path}},
                     &err) &&
        s.events.count)
        write_subject(&page, &s, path);
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, out);
    fflush(out);
    free(text);
    subject_close(&s);
    profile_free(&copy);
}
