#include "record/session/wrappers.h"

#include "base/text.h"
#include "record/naming/symbolizer.h"
#include "record/session/process.h"

#include <ctype.h>
#include <elf.h>
#include <sys/mman.h>

struct wrapper_search {
    struct recorder *recorder;
    struct process *process;
    VEC(struct wrapping) found;
};

/* Where the patterns start, or NULL if it is no wrapper's or replacement's symbol. */
static const char *patterns_of(const char *symbol) {
    if (!text_starts_with(symbol, "_vgw") && !text_starts_with(symbol, "_vgr"))
        return NULL;
    const char *at = symbol + strlen("_vgw");
    while (isdigit((unsigned char)*at))
        at++;
    return text_starts_with(at, "ZU_") || text_starts_with(at, "ZZ_") ? at + strlen("ZU_") : NULL;
}

/* In these patterns Z and a letter stand for a sign that a symbol cannot have. */
static char *decode_pattern(const char *text, size_t length) {
    static const char letters[] = "acdhpsuADLPRSZ", signs[] = "*:.-+ _@$(%)/Z";
    char *pattern = xcalloc(length + 1, 1), *to = pattern;
    for (size_t i = 0; i < length; i++) {
        const char *letter = text[i] == 'Z' && i + 1 < length ? strchr(letters, text[++i]) : NULL;
        *to++ = *(letter ? &signs[letter - letters] : &text[i]);
    }
    return pattern;
}

static bool has_wrappers(struct module *module) {
    if (module->wrappers == WRAPPERS_UNKNOWN) {
        size_t count = 0;
        struct binary *binary = module->file->binary;
        const struct code_range *ranges = binary ? binary_ranges(binary, &count) : NULL;
        module->wrappers = WRAPPERS_NONE;
        for (size_t i = 0; i < count; i++)
            if (ranges[i].symbol && patterns_of(ranges[i].symbol))
                module->wrappers = WRAPPERS_SOME;
    }
    return module->wrappers == WRAPPERS_SOME;
}

/* The fullest table that the binary has. */
static const struct symbol *symbols_of(const struct loaded_object *object, size_t *count) {
    static const enum symbol_table tables[] = {SYMBOLS_STATIC, SYMBOLS_DYNAMIC};
    const struct symbol *symbols = NULL;
    *count = 0;
    for (size_t i = 0; i < COUNT_OF(tables) && !*count; i++)
        symbols = binary_symbols(object->module->file->binary, tables[i], count);
    return symbols;
}

static bool names_function(const char *pattern, const struct symbol *symbol) {
    if (symbol->section == SHN_UNDEF ||
        (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC) || patterns_of(symbol->name))
        return false;
    char *plain = xasprintf("%.*s", (int)strcspn(symbol->name, "@"), symbol->name);
    bool is_match =
        text_matches_wildcard(pattern, plain) || text_matches_wildcard(pattern, symbol->name);
    free(plain);
    return is_match;
}

static void find_functions(struct wrapper_search *s, struct wrapping wrapping, const char *name) {
    const struct loaded_object *object = code_object(s->process->code, wrapping.function_object);
    size_t count;
    const struct symbol *symbols = symbols_of(object, &count);
    for (const struct symbol *symbol = symbols; count--; symbol++) {
        if (!names_function(name, symbol))
            continue;
        wrapping.function = symbol->address + object->bias;
        if (symbol->type == STT_FUNC)
            VEC_PUSH(&s->found, wrapping);
        else
            process_warn(s->recorder, s->process,
                         "The wrapper of %s has no effect, because that function's code is chosen "
                         "at run time, as an ifunc.",
                         symbol->name);
    }
}

static void pair_objects(struct wrapper_search *s, uint32_t wrapper_id, uint32_t function_id) {
    const struct loaded_object *wrappers = code_object(s->process->code, wrapper_id),
                               *functions = code_object(s->process->code, function_id);
    if (!wrappers->module || !functions->module || !functions->module->file->binary ||
        !has_wrappers(wrappers->module))
        return;
    symbolizer_settle(s->recorder->symbolizer); /* the binaries are its own while it works */
    const char *soname = binary_soname(functions->module->file->binary);
    size_t count;
    const struct symbol *symbols = symbols_of(wrappers, &count);
    for (const struct symbol *symbol = symbols; count--; symbol++) {
        const char *patterns = patterns_of(symbol->name),
                   *end = patterns ? strchr(patterns, '_') : NULL;
        if (!end || symbol->section == SHN_UNDEF)
            continue;
        char *library = decode_pattern(patterns, (size_t)(end - patterns));
        char *name =
            patterns[-2] == 'Z' ? decode_pattern(end + 1, strlen(end + 1)) : xstrdup(end + 1);
        if (text_matches_wildcard(library, soname ? soname : "NONE"))
            find_functions(
                s, (struct wrapping){0, symbol->address + wrappers->bias, function_id, wrapper_id},
                name);
        free(library);
        free(name);
    }
}

void wrappers_answer(struct recorder *r, struct process *p) {
    struct wrapper_search s = {.recorder = r, .process = p};
    uint32_t newest = (uint32_t)LAYER_END(p->code->objects) - 1;
    r->has_wrappers |= has_wrappers(code_object(p->code, newest)->module);
    for (uint32_t id = 1; r->has_wrappers && id <= newest; id++) {
        pair_objects(&s, id, newest);
        if (id != newest)
            pair_objects(&s, newest, id);
    }
    if (!s.found.count)
        return;
    size_t size = s.found.count * sizeof *s.found.items;
    uint64_t block = session_take_block(&r->file);
    void *table = session_map(&r->file, block, size);
    if (table) {
        memcpy(table, s.found.items, size);
        munmap(table, size);
        p->ring.reply.wrappings_block = block;
        p->ring.reply.wrapping_count = (uint32_t)s.found.count;
    } else {
        process_warn(r, p,
                     "Some functions are not wrapped, because the recorder ran out of memory.");
    }
    VEC_FREE(&s.found);
}
