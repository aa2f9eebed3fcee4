/* The keys that reach outside the explorer: to an editor, and to a text file. */
#include "render/explore/explorer.h"

#include "base/io/output.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* How an editor is told a line, if not as most are. $1 is the line and $2 the file. */
static const struct editor_kind {
    const char *program, *arguments;
} editor_kinds[] = {
    {"code", "-g \"$2:$1\""}, {"codium", "-g \"$2:$1\""}, {"subl", "\"$2:$1\""},
    {"zed", "\"$2:$1\""},     {"hx", "\"$2:$1\""},        {"kate", "-l \"$1\" \"$2\""},
};

static const char *chosen_editor(void) {
    const char *visual = getenv("VISUAL"), *editor = getenv("EDITOR");
    return visual && *visual ? visual : editor && *editor ? editor : "vi";
}

/* The editor is a piece of shell, as for git and less. The file's name never is. */
static char *editor_script(const char *editor) {
    const char *arguments = "\"+$1\" \"$2\"";
    char *program = xasprintf("%.*s", (int)strcspn(editor, " "), editor);
    for (size_t i = 0; i < COUNT_OF(editor_kinds); i++)
        if (strcmp(text_base_name(program), editor_kinds[i].program) == 0)
            arguments = editor_kinds[i].arguments;
    free(program);
    return xasprintf("%s %s", editor, arguments);
}

static void run_editor(struct explorer *e, const char *path, uint32_t line) {
    enum { NOT_FOUND = 127 };
    const char *editor = chosen_editor();
    char *script = editor_script(editor), *number = xasprintf("%u", MAX(line, 1));
    char *file = xasprintf("%s%s", *path == '/' ? "" : "./", path); /* never an option */
    int status = terminal_run((char *[]){"/bin/sh", "-c", script, "sh", number, file, NULL});
    if (status < 0 || (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND))
        explorer_say(e, "The editor '%s' could not be started; set EDITOR to yours.", editor);
    else if (status)
        explorer_say(e, "The editor '%s' failed.", editor);
    free(script);
    free(number);
    free(file);
}

void files_edit(struct explorer *e) {
    const struct pane_row *row = pane_current(&e->pane);
    const char *path =
        row && row->file ? sources_locate(&e->subject->sources[row->side], row->file) : NULL;
    if (path)
        run_editor(e, path, row->line);
    else if (row && row->file)
        explorer_say(e, "%s was not found; --source-path or --prefix-map says where it is.",
                     text_base_name(row->file));
    else
        explorer_say(e, "This row has no source file to edit.");
}

void files_print(struct explorer *e) {
    char path[64];
    unsigned number = 0;
    do
        snprintf(path, sizeof path, "explore.%u.txt", ++number);
    while (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    struct output out;
    struct error err;
    bool ok = output_open(&out, path, 0666, &err);
    if (ok)
        draw_to_file(e, out.stream);
    if (ok && output_commit(&out, &err))
        explorer_say(e, "Wrote %s.", path);
    else
        explorer_say(e, "Nothing was written: %s.", err.cause);
}
