#include "model/script_names.h"

#include "base/text.h"

#include <ctype.h>

struct script_name {
    const char *name, *file;
    uint32_t line;
    char made_up[48]; /* room for the name of a function that has none */
};

/* Each may cut `text` into pieces, once it knows the form for its own. */
typedef bool name_reader(char *text, struct script_name *result);

/* "py::Parser.feed:/src/parser.py" */
static bool read_python(char *text, struct script_name *result) {
    char *colon = text_starts_with(text, "py::") ? strchr(text + strlen("py::"), ':') : NULL;
    if (!colon)
        return false;
    *colon = '\0';
    *result = (struct script_name){text + strlen("py::"), .file = colon + 1};
    return true;
}

/* Cuts ":NUMBER" from the end, and returns the number; or 0. */
static uint32_t cut_number(char *text) {
    char *colon = strrchr(text, ':'), *end;
    if (!colon || !isdigit((unsigned char)colon[1]))
        return 0;
    unsigned long number = strtoul(colon + 1, &end, 10);
    if (*end)
        return 0;
    *colon = '\0';
    return (uint32_t)number;
}

/* Both the name and the path may hold spaces. */
static char *space_before_file(char *text) {
    for (char *at = text; (at = strchr(at, ' ')); at++)
        if (at[1] == '/' || text_starts_with(at + 1, "file://"))
            return at;
    return strrchr(text, ' ');
}

/* "JS:*feed /src/parser.js:12:5", where the mark tells which compiler made the code. */
static bool read_v8(char *text, struct script_name *result) {
    static const char *const tags[] = {
        "JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:"};
    size_t tag = 0;
    while (tag < COUNT_OF(tags) && !text_starts_with(text, tags[tag]))
        tag++;
    if (tag == COUNT_OF(tags))
        return false;
    char *name = text + strlen(tags[tag]);
    name += strspn(name, "~^+*'");
    uint32_t last = cut_number(name), line = cut_number(name);
    char *space = last ? space_before_file(name) : NULL;
    *result = (struct script_name){name, "", .line = line ? line : last};
    if (space) {
        *space = '\0';
        result->file = text_decode_file_url(space + 1);
    }
    if (!*name) {
        snprintf(result->made_up, sizeof result->made_up, "(anonymous at line %u)", result->line);
        result->name = line == 1 && last == 1 ? "(top level)" : result->made_up;
    }
    return true;
}

/* "void org.example.Parser.feed(byte[], int)" */
static bool read_java(char *text, struct script_name *result) {
    const char *name = strchr(text, ' '), *open = strchr(text, '(');
    if (!name || !open || open < name++ || !text_ends_with(text, ")") || strchr(text, ':'))
        return false;
    size_t length = (size_t)(open - name);
    *result = (struct script_name){name, .file = ""};
    return memchr(name, '.', length) && !memchr(name, ' ', length);
}

void func_unpack_script_name(struct profile *p, struct func *func) {
    static name_reader *const readers[] = {read_python, read_v8, read_java};
    char *text = xstrdup(profile_text(p, func->name));
    struct script_name found;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (!readers[i](text, &found))
            continue;
        func->name = profile_string(p, found.name);
        func->flags |= FUNC_SCRIPT;
        if (*found.file) {
            func->file = profile_string(p, found.file);
            func->line = found.line;
        }
        break;
    }
    free(text);
}
