#include "engine/requests/requests.h"

#include "engine/count/collect.h"
#include "engine/requests/aside.h"
#include "engine/requests/messages.h"
#include "engine/requests/monitor.h"
#include "engine/requests/wrapping.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/recycle.h"

enum { CALLGRIND_BASE = 0x43540000, CACHEGRIND_BASE = 0x43470000, TOOL_MASK = ~0xffff };
enum { MAX_TEXT = 4 * KIB };

struct client_request {
    uint64_t code, arguments[5];
};

typedef uint64_t request_handler(struct thread *t, const struct client_request *request);

/* A request in a loop is told of once. */
static bool is_news(uint64_t code, const char *text) {
    static uint64_t told[64];
    static size_t count;
    for (; *text; text++)
        code = code * 31 + (uint8_t)*text;
    for (size_t i = 0; i < MIN(count, COUNT_OF(told)); i++)
        if (told[i] == code)
            return false;
    told[count++ % COUNT_OF(told)] = code;
    return true;
}

static void report(uint64_t code, const char *what, const char *text, const char *why) {
    char sentence[512], shown[160];
    text_format(shown, sizeof shown, "%s", text);
    text_format(sentence, sizeof sentence, "The program's %s(%s) has no effect: %s.", what, shown,
                why);
    if (is_news(code, text))
        channel_warn(sentence);
}

static uint64_t answer_yes(struct thread *t, const struct client_request *request) {
    (void)t, (void)request;
    return 1;
}

static uint64_t answer_no(struct thread *t, const struct client_request *request) {
    (void)t, (void)request;
    return 0;
}

static uint64_t dump(struct thread *t, const struct client_request *request) {
    char label[MAX_TEXT] = "";
    if (request->code != CALLGRIND_BASE && request->arguments[0])
        guest_read_string(label, request->arguments[0], sizeof label);
    collect_dump(t, DUMP_CLIENT, NULL, label);
    return 0;
}

static uint64_t zero(struct thread *t, const struct client_request *request) {
    (void)request;
    collect_dump(t, DUMP_ZERO, NULL, "");
    return 0;
}

static uint64_t toggle(struct thread *t, const struct client_request *request) {
    (void)request;
    collect_toggle(t);
    return 0;
}

/* Both tools start with an even code, and stop with the next. */
static uint64_t instrument(struct thread *t, const struct client_request *request) {
    collect_instrument(t, request->code % 2 == 0);
    return 0;
}

static uint64_t region(struct thread *t, const struct client_request *request) {
    collect_region(t, request->code == REQUEST_REGION_BEGIN);
    return 0;
}

/* All other code is compared with its original anyway. */
static uint64_t discard_translations(struct thread *t, const struct client_request *request) {
    (void)t;
    uint64_t start = request->arguments[0], size = request->arguments[1];
    const uint64_t ends[] = {start, start + size - 1};
    for (size_t i = 0; size && i < COUNT_OF(ends); i++) {
        struct located_span span = code_map_locate(ends[i]);
        if (span.is_executable && !span.is_checked)
            recycle_ask(RECYCLE_CODE_CHANGED);
    }
    return 0;
}

static uint64_t name_tool(struct thread *t, const struct client_request *request) {
    (void)t;
    const char *name = engine.config.is_cachegrind ? "cachegrind" : "callgrind";
    char cut[sizeof "cachegrind"];
    size_t room = MIN(request->arguments[1], sizeof cut);
    if (request->arguments[0] && room)
        guest_write(request->arguments[0], cut, text_format(cut, room, "%s", name) + 1);
    return strlen(name) + 1;
}

static uint64_t call_aside(struct thread *t, const struct client_request *request) {
    aside_begin(t, request->arguments[0], request->arguments + 1);
    return 0;
}

static uint64_t obey_command(struct thread *t, const struct client_request *request) {
    char line[MAX_TEXT];
    guest_read_string(line, request->arguments[0], sizeof line);
    if (monitor_obey(t, line))
        return 0;
    report(request->code, "VALGRIND_MONITOR_COMMAND", line,
           engine.config.is_cachegrind
               ? "as Cachegrind, arcprof takes no commands"
               : "arcprof takes only dump, zero, status and instrumentation on or off");
    return 1;
}

static uint64_t change_option(struct thread *t, const struct client_request *request) {
    (void)t;
    char option[MAX_TEXT];
    guest_read_string(option, request->arguments[0], sizeof option);
    report(request->code, "VALGRIND_CLO_CHANGE", option, "give the option on the command line");
    return 0;
}

static uint64_t print(struct thread *t, const struct client_request *request) {
    (void)t;
    return messages_printf(request->arguments[0], request->arguments[1]);
}

static uint64_t print_with_backtrace(struct thread *t, const struct client_request *request) {
    uint64_t length = print(t, request);
    messages_backtrace(t);
    return length;
}

/* The engine finds stacks by itself, so a registered one only needs its number. */
static uint64_t register_stack(struct thread *t, const struct client_request *request) {
    (void)t, (void)request;
    static uint64_t last_number;
    return ++last_number;
}

static uint64_t find_no_line(struct thread *t, const struct client_request *request) {
    (void)t;
    guest_write(request->arguments[1], "", 1);
    report(request->code, "VALGRIND_MAP_IP_TO_SRCLOC", "...", "arcprof gives it an empty text");
    return 0;
}

enum audience { ANY_TOOL, VALGRIND, CALLGRIND, CACHEGRIND };

static const struct request_kind {
    uint32_t first, last; /* codes; the second may be 0 */
    enum audience audience;
    request_handler *handle;
} kinds[] = {
    {0x1001, 0, VALGRIND, answer_yes}, /* RUNNING_ON_VALGRIND */
    {0x1002, 0, VALGRIND, discard_translations},
    {0x1003, 0, VALGRIND, answer_no}, /* VALGRIND_REPLACES_MALLOC */
    {0x1004, 0, VALGRIND, name_tool},
    {0x1101, 0x1104, VALGRIND, call_aside},
    {0x1201, 0, VALGRIND, answer_no}, /* VALGRIND_COUNT_ERRORS */
    {0x1202, 0, ANY_TOOL, obey_command},
    {0x1203, 0, VALGRIND, change_option},
    {0x1301, 0x130b, VALGRIND, answer_no}, /* blocks and pools, which only error reports use */
    {0x1403, 0, VALGRIND, print},
    {0x1404, 0, VALGRIND, print_with_backtrace},
    {0x1501, 0, VALGRIND, register_stack},
    {0x1502, 0x1503, VALGRIND, answer_no}, /* changes to such a stack */
    {0x1701, 0, VALGRIND, find_no_line},
    {0x1801, 0, VALGRIND, answer_no}, /* switches error reports */
    {CALLGRIND_BASE + 0, 0, CALLGRIND, dump},
    {CALLGRIND_BASE + 1, 0, CALLGRIND, zero},
    {CALLGRIND_BASE + 2, 0, CALLGRIND, toggle},
    {CALLGRIND_BASE + 3, 0, CALLGRIND, dump},
    {CALLGRIND_BASE + 4, CALLGRIND_BASE + 5, CALLGRIND, instrument},
    {CACHEGRIND_BASE + 0, CACHEGRIND_BASE + 1, CACHEGRIND, instrument},
    {REQUEST_IS_RUNNING, 0, ANY_TOOL, answer_yes},
    {REQUEST_REGION_BEGIN, REQUEST_REGION_END, ANY_TOOL, region},
    {REQUEST_ZERO, 0, ANY_TOOL, zero},
    {REQUEST_DUMP, 0, ANY_TOOL, dump},
};

static const struct request_kind *find_kind(uint64_t code) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (code >= kinds[i].first && code <= MAX(kinds[i].first, kinds[i].last))
            return &kinds[i];
    return NULL;
}

/* To the program, `arcprof run` is not Valgrind, so there only Callgrind's requests are for us. */
static void report_unknown(uint64_t code) {
    uint64_t tool = code & (uint64_t)TOOL_MASK;
    bool is_for_us =
        tool ? tool == CALLGRIND_BASE || tool == CACHEGRIND_BASE || tool == REQUEST_IS_RUNNING
             : engine.config.is_valgrind;
    char text[160];
    if (is_for_us) {
        text_format(text, sizeof text, "0x%lx", code);
        report(code, "client request ", text, "arcprof does not know it");
    } else if (tool && is_news(tool, "")) {
        text_format(text, sizeof text,
                    "Client requests for another tool, such as 0x%lx, have no effect.", code);
        messages_send(MESSAGE_NOTE, text);
    }
}

static void answer(struct thread *t) {
    struct client_request request;
    uint64_t address = arch_client_request(&t->registers, REQUEST_ASKS);
    /* Programs that spell out the request themselves may pass only the words that it needs. */
    for (size_t words = 0; words < sizeof request / 8; words++) {
        uint64_t word = 0;
        guest_read(&word, address + 8 * words, sizeof word);
        *(words ? &request.arguments[words - 1] : &request.code) = word;
    }
    const struct request_kind *kind = find_kind(request.code);
    if (!kind)
        report_unknown(request.code);
    else if (kind->audience == CALLGRIND && engine.config.is_cachegrind)
        report(CALLGRIND_BASE, "client request ", "callgrind.h", "it needs --tool=callgrind");
    else if (kind->audience == CACHEGRIND && !engine.config.is_cachegrind)
        report(CACHEGRIND_BASE, "client request ", "cachegrind.h",
               "it needs 'valgrind --tool=cachegrind'");
    else if (kind->handle == call_aside && engine.config.is_valgrind)
        call_aside(t, &request); /* the registers are now the function's */
    else if (kind->audience != VALGRIND || engine.config.is_valgrind)
        arch_answer_client_request(&t->registers, kind->handle(t, &request));
}

void requests_serve(struct thread *t, const struct instruction *in) {
    enum request_form form = arch_request_form(in);
    if (form == REQUEST_ASKS)
        answer(t);
    else if (form == REQUEST_GETS_ORIGINAL && engine.config.is_valgrind)
        arch_give_original(&t->registers, t->original);
    else if (engine.config.is_valgrind)
        wrapping_call_original(t, in);
}
