#include "engine/requests/messages.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"

enum { MAX_TEXTS_SIZE = 32 * KIB, WORD_TEXT_SIZE = 17, MAX_BACKTRACE = 500 };

/* Of the message being made, under the engine's lock. */
static char texts[MAX_TEXTS_SIZE];
static size_t texts_size;
static bool was_cut;

static bool has_room(void) {
    was_cut |= texts_size + WORD_TEXT_SIZE > sizeof texts;
    return !was_cut;
}

static void add_text(const char *text) {
    if (has_room())
        texts_size += text_format(texts + texts_size, sizeof texts - texts_size, "%s", text) + 1;
}

static void add_word(uint64_t word) {
    if (has_room())
        texts_size += text_format(texts + texts_size, WORD_TEXT_SIZE, "%lx", word) + 1;
}

static void add_string(uint64_t address) {
    if (!address) {
        add_text("(null)");
    } else if (has_room()) {
        was_cut = !guest_read_string(texts + texts_size, address, sizeof texts - texts_size);
        texts_size += strlen(texts + texts_size) + 1;
    }
}

static uint64_t send(enum message_kind kind) {
    struct record_message *record = channel_begin(RECORD_MESSAGE, sizeof *record + texts_size);
    record->kind = kind;
    record->texts_size = (uint32_t)texts_size;
    memcpy(record->texts, texts, texts_size);
    uint64_t length = channel_request() ? process->reply.length : 0;
    if (was_cut)
        channel_warn("A message from the program is cut short: it is longer than 32 KiB, or a part "
                     "of it cannot be read.");
    texts_size = was_cut = 0;
    return length;
}

void messages_send(enum message_kind kind, const char *text) {
    add_text(text);
    send(kind);
}

static bool is_among(char letter, const char *letters) {
    while (*letters && *letters != letter)
        letters++;
    return *letters;
}

static void add_argument(struct arch_va_list *list, char letter) {
    uint64_t bits = 0;
    was_cut |= !arch_take_argument(list, is_among(letter, "feg"), &bits);
    if (letter == 's')
        add_string(bits);
    else
        add_word(bits);
}

uint64_t messages_printf(uint64_t format, uint64_t list) {
    struct arch_va_list copy = {0};
    add_string(format);
    was_cut |= !guest_read(&copy, list, sizeof copy);
    for (const char *at = texts; *at && !was_cut;) {
        if (*at++ != '%')
            continue;
        for (; is_among(*at, MESSAGE_FORMAT_FLAGS); at++)
            if (*at == '*')
                add_argument(&copy, 'd');
        if (*at && *at++ != '%')
            add_argument(&copy, at[-1]);
    }
    return send(MESSAGE_PRINTF);
}

void messages_backtrace(const struct thread *t) {
    const struct frame *frame = t->cpu->frame;
    uint64_t pc = t->pc - 1;
    for (int depth = 0; depth < MAX_BACKTRACE && frame_arc(frame); depth++) {
        const struct call *call = &frame_arc(frame)->call;
        add_word(call->callee->id);
        add_word(pc);
        pc = call->site;
        frame = frame_below(frame);
    }
    send(MESSAGE_BACKTRACE);
}
