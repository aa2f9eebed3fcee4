#include "cli/showing/pager.h"

#include "base/alloc.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* less leaves at once if the text fits the screen (F), passes colours on (R) and keeps the text on
 * the screen (X). A pager that is not installed must not swallow the report. */
static const char pager_script[] =
    "export LESS=\"${LESS-FRX}\"; pager=${ARCPROF_PAGER-${PAGER-less -R}}; "
    "command -v \"${pager%% *}\" >/dev/null 2>&1 || pager=cat; eval \"$pager\"";

struct pager pager_open(bool wanted) {
    const char *terminal = getenv("TERM");
    if (!wanted || !isatty(STDOUT_FILENO) || !terminal || strcmp(terminal, "dumb") == 0)
        return (struct pager){stdout, false};
    FILE *stream = popen(pager_script, "we");
    if (!stream)
        return (struct pager){stdout, false};
    /* The pager has the terminal now: outlive its leaving, and a Ctrl-C that was meant for it. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    return (struct pager){stream, true};
}

void pager_close(struct pager *pager) {
    if (pager->is_piped)
        pclose(pager->stream);
}
