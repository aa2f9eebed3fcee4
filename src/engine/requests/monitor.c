#include "engine/requests/monitor.h"

#include "engine/count/collect.h"
#include "engine/requests/messages.h"

static const char *skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t' || *at == '\n')
        at++;
    return at;
}

static size_t word_length(const char *word) {
    size_t length = 0;
    while ((unsigned char)word[length] > ' ')
        length++;
    return length;
}

static bool abbreviates(const char *word, const char *name) {
    size_t length = word_length(word);
    return length && length <= strlen(name) && memcmp(word, name, length) == 0;
}

static const char *second_word(const char *line) {
    line = skip_blanks(line);
    return skip_blanks(line + word_length(line));
}

static bool dump(struct thread *t, const char *line) {
    collect_dump(t, DUMP_COMMAND, NULL, line);
    return true;
}

static bool zero(struct thread *t, const char *line) {
    collect_dump(t, DUMP_ZERO_COMMAND, NULL, line);
    return true;
}

static bool status(struct thread *t, const char *line) {
    (void)t, (void)line;
    char text[64];
    text_format(text, sizeof text, "%u thread(s) running.\n", engine.threads_alive);
    messages_send(MESSAGE_OUTPUT, engine.is_instrumenting ? text : "Instrumentation is off.\n");
    return true;
}

static bool instrumentation(struct thread *t, const char *line) {
    const char *state = second_word(line);
    if (!*state)
        messages_send(MESSAGE_OUTPUT,
                      engine.is_instrumenting ? "instrumentation: on\n" : "instrumentation: off\n");
    else if (abbreviates(state, "on") != abbreviates(state, "off"))
        collect_instrument(t, abbreviates(state, "on"));
    else
        return false;
    return true;
}

static bool help(struct thread *t, const char *line) {
    (void)t, (void)line;
    messages_send(MESSAGE_OUTPUT,
                  engine.config.is_cachegrind
                      ? "Cachegrind has no monitor commands.\n"
                      : "Monitor commands: dump [LABEL], zero, status, instrumentation [on|off]\n");
    return true;
}

static const struct {
    const char *name;
    bool (*obey)(struct thread *t, const char *line);
    bool is_callgrinds;
} commands[] = {{"dump", dump, true},
                {"zero", zero, true},
                {"status", status, true},
                {"instrumentation", instrumentation, true},
                {"help", help, false}};

bool monitor_obey(struct thread *t, const char *line) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (abbreviates(skip_blanks(line), commands[i].name) &&
            !(commands[i].is_callgrinds && engine.config.is_cachegrind))
            return commands[i].obey(t, line);
    return false;
}
