#include "compat/valgrind/messages.h"

#include "base/text.h"
#include "record/naming/symbolizer.h"

#include <inttypes.h>

enum { MAX_WIDTH = 1 << 16, USUAL_DECIMALS = 6 };

struct message_texts {
    const char *next, *end;
};

struct conversion {
    bool is_left, has_zeros, is_grouped, is_long, is_bracketed;
    int width, precision; /* the latter is -1 if none is given */
    char letter;
};

static struct message_texts texts_of(const struct record_message *message) {
    return (struct message_texts){message->texts, message->texts + message->texts_size};
}

static const char *take_text(struct message_texts *texts) {
    const char *text = texts->next < texts->end ? texts->next : "";
    texts->next += texts->next < texts->end ? strlen(text) + 1 : 0;
    return text;
}

static uint64_t take_word(struct message_texts *texts) {
    return strtoull(take_text(texts), NULL, 16);
}

/* `*at` is past the %, and is moved past the letter. */
static struct conversion read_conversion(const char **at, struct message_texts *arguments) {
    struct conversion c = {.precision = -1};
    int *number = &c.width;
    for (char flag; (flag = **at) && strchr(MESSAGE_FORMAT_FLAGS, flag); ++*at) {
        c.is_left |= flag == '-';
        c.is_grouped |= flag == ',' || flag == '\'';
        c.is_bracketed |= flag == '(';
        c.is_long |= strchr("lzjt", flag) != NULL;
        c.has_zeros |= flag == '0' && number == &c.width && !c.width;
        if (flag == '.')
            *(number = &c.precision) = 0;
        else if (flag == '*')
            *number = (int)take_word(arguments);
        else if (flag >= '0' && flag <= '9')
            *number = 10 * MAX(*number, 0) + flag - '0';
        *number = MAX(MIN(*number, MAX_WIDTH), -MAX_WIDTH);
    }
    c.is_left |= c.width < 0;
    c.width = abs(c.width);
    c.letter = **at;
    *at += c.letter != '\0';
    return c;
}

static char *spell_word(const struct conversion *c, uint64_t word) {
    int64_t with_sign = c->is_long ? (int64_t)word : (int32_t)word;
    uint64_t plain = c->is_long ? word : (uint32_t)word;
    double real;
    memcpy(&real, &word, sizeof real);
    switch (c->letter) {
    case 'd':
    case 'i':
        return c->is_grouped ? xstrdup(text_grouped(with_sign).text)
                             : xasprintf("%" PRId64, with_sign);
    case 'u':
        return c->is_grouped && plain <= INT64_MAX ? xstrdup(text_grouped((int64_t)plain).text)
                                                   : xasprintf("%" PRIu64, plain);
    case 'o':
        return xasprintf("%" PRIo64, plain);
    case 'x':
        return xasprintf("%" PRIx64, plain);
    case 'X':
        return xasprintf("%" PRIX64, plain);
    case 'p':
        return xasprintf("0x%" PRIX64, word);
    case 'c':
        return xasprintf("%c", (char)word);
    case 'e':
    case 'f':
    case 'g':
        return xasprintf("%.*f", c->precision < 0 ? USUAL_DECIMALS : c->precision, real);
    default:
        return xasprintf("%%%c", c->letter);
    }
}

static void put_padded(const struct conversion *c, const char *text, struct buffer *out) {
    int padding = c->width - (int)strlen(text);
    bool has_zeros = c->has_zeros && !c->is_left && c->letter != 's';
    if (has_zeros && *text == '-')
        buffer_append(out, text++, 1);
    for (; !c->is_left && padding > 0; padding--)
        buffer_puts(out, has_zeros ? "0" : " ");
    buffer_printf(out, c->is_bracketed ? "(%s)%*s" : "%s%*s", text, MAX(padding, 0), "");
}

void message_format(const struct record_message *message, struct buffer *out) {
    struct message_texts arguments = texts_of(message);
    for (const char *at = take_text(&arguments); *at;) {
        if (*at++ != '%') {
            buffer_append(out, at - 1, 1);
            continue;
        }
        struct conversion c = read_conversion(&at, &arguments);
        char *text = !c.letter || c.letter == '%' ? xstrdup("%")
                     : c.letter == 's' ? xasprintf("%.*s", c.precision, take_text(&arguments))
                                       : spell_word(&c, take_word(&arguments));
        put_padded(&c, text, out);
        free(text);
    }
}

void message_name_calls(struct recorder *r, const struct process *p,
                        const struct record_message *message, const struct valgrind_config *config,
                        struct buffer *out) {
    struct message_texts texts = texts_of(message);
    for (uint64_t depth = 0; depth < config->num_callers && texts.next < texts.end; depth++) {
        uint64_t id = take_word(&texts), pc = take_word(&texts);
        if (!id || id >= LAYER_END(p->code->funcs))
            return;
        const struct loaded_func *func = code_func(p->code, id);
        uint32_t instruction = code_index_add_instruction(&r->index, func->key, pc - func->bias);
        const struct profile *profile = symbolizer_settle(r->symbolizer);
        struct place place = symbolizer_place(r->symbolizer, instruction);
        const char *name = profile_text(profile, profile_func(profile, place.func)->name);
        buffer_printf(out, "   %s 0x%" PRIX64 ": %s", depth ? "by" : "at", pc, name);
        if (place.line)
            buffer_printf(out, " (%s:%u)", text_base_name(profile_text(profile, place.file)),
                          place.line);
        buffer_puts(out, "\n");
        if (!config->show_below_main && strcmp(name, "main") == 0)
            return;
    }
}
