#include "formats/stacks/address_namer.h"

#include "base/text.h"
#include "formats/reader.h"
#include "formats/stack_input.h"
#include "model/folded_code.h"
#include "symbols/frames/call_sites.h"
#include "symbols/functions.h"
#include "symbols/lines.h"
#include "symbols/sort.h"

#include <sys/stat.h>

enum { MAX_MAPS_LINE = 4096 + 128 };

struct address_namer address_namer_make(struct profile *p, const struct input *in,
                                        const struct load_options *options) {
    return (struct address_namer){p, in, options->executable, .made_ns = in->modified_ns,
                                  .known = table_make(sizeof(uint64_t), 0)};
}

static const char *path_of(const struct address_namer *namer, const struct recorded_mapping *m) {
    return profile_text(namer->p, profile_object(namer->p, m->object)->path);
}

/* Google's own tools write "START-END: PATH". */
static void read_maps_line(struct address_namer *namer, const char *line) {
    unsigned long long start, end, offset = 0;
    char rights[5] = "x";
    int path_at = 0;
    /* NOLINTBEGIN(cert-err34-c) */
    if (sscanf(line, "%16llx-%16llx: %n", &start, &end, &path_at) < 2 || !path_at)
        sscanf(line, "%16llx-%16llx %4s %16llx %*s %*s %n", &start, &end, rights, &offset,
               &path_at);
    /* NOLINTEND(cert-err34-c) */
    if (!path_at || !strchr(rights, 'x'))
        return;
    const char *path = line + path_at;
    object_id object =
        profile_add_object(namer->p, &(struct object){.path = profile_string(namer->p, path)});
    if (!namer->program.index && *path != '[' && !strstr(text_base_name(path), ".so"))
        namer->program = object;
    VEC_PUSH(&namer->mappings, (struct recorded_mapping){start, end, offset, .object = object});
}

void address_namer_read_maps(struct address_namer *namer, const uint8_t *text, size_t size) {
    size_t length;
    for (const char *line; (line = probe_next_line(&text, &size, &length));) {
        char copy[MAX_MAPS_LINE];
        snprintf(copy, sizeof copy, "%.*s", (int)MIN(length, sizeof copy - 1), line);
        read_maps_line(namer, copy);
    }
    VEC_SORT_BY_ADDRESS(&namer->mappings);
}

static bool is_substituted(const struct address_namer *namer, const struct recorded_mapping *m) {
    return namer->executable && m->object.index == namer->program.index;
}

static void open_binary(const struct address_namer *namer, struct recorded_mapping *m) {
    struct profile *p = namer->p;
    const char *path = is_substituted(namer, m) ? namer->executable : path_of(namer, m);
    struct error err;
    struct stat status;
    m->was_tried = true;
    if (!is_substituted(namer, m) && (stat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return;
    if (!(m->binary = binary_open(path, &err))) {
        profile_warn(p, "Some code has no names: %s.", err.cause);
        return;
    }
    const char *wanted = profile_text(p, profile_object(p, m->object)->build_id);
    const char *found = binary_info(m->binary)->build_id;
    if (!*wanted || wanted[strspn(wanted, "0123456789abcdefABCDEF")] /* Go's own kind */)
        return;
    /* perf fills a short one up with zeros. */
    size_t length = strlen(found);
    m->is_proven = length && strncasecmp(wanted, found, length) == 0 &&
                   !wanted[length + strspn(wanted + length, "0")];
    if (m->is_proven)
        return;
    profile_warn(p, "%s is not the build that was profiled, so its names are not used.", path);
    binary_close(m->binary);
    m->binary = NULL;
}

static inline_id add_inlined(struct profile *p, object_id object, const struct inlined_call *call) {
    VEC(const struct inlined_call *) chain = {0};
    for (; call; call = call->parent)
        VEC_PUSH(&chain, call);
    inline_id frame = {0};
    while (chain.count) {
        call = chain.items[--chain.count];
        struct func func = {.object = object, .line = call->decl_line, .flags = FUNC_INLINED};
        func.name = profile_string(p, call->name);
        func.symbol = profile_string(p, call->symbol);
        func.file = profile_string(p, call->decl_file);
        struct inline_frame inlined = {frame, profile_add_func(p, &func),
                                       profile_string(p, call->call_file), call->call_line};
        frame = profile_add_inline(p, &inlined);
    }
    VEC_FREE(&chain);
    return frame;
}

static struct place place_in(struct profile *p, const struct recorded_mapping *m,
                             const struct code_range *range, uint64_t address) {
    struct location start = binary_locate(m->binary, range->start);
    struct func func = {.address = range->start, .object = m->object, .line = start.line};
    func.name = profile_string(p, binary_range_name(m->binary, range));
    func.file = profile_string(p, start.file);
    func.flags = range->symbol ? 0 : FUNC_UNNAMED;
    func_set_folded_names(p, &func, binary_range_folded_names(m->binary, range));
    struct location location = binary_locate(m->binary, address);
    struct place place = {address, profile_add_func(p, &func), .line = location.line};
    place.frame = add_inlined(p, m->object, location.inlined);
    place.file = profile_string(p, location.file);
    return place;
}

static enum call_fit fit_of(const struct address_namer *namer, struct binary *b, uint64_t address) {
    if (!call_site_cannot_return_to(b, address + 1) ||
        (namer->calls_may_be_returns && !call_site_cannot_return_to(b, address)))
        return call_sites_are_known(b) ? CALL_FITS : CALL_UNTESTED;
    const struct code_range *next = binary_range_at(b, address + 1);
    return next && address + 1 - next->start <= 2 ? CALL_IS_TRAMPOLINE : CALL_MISFITS;
}

uint32_t address_namer_add(struct address_namer *namer, struct recorded_mapping *m,
                           uint64_t address) {
    if (m && !m->was_tried)
        open_binary(namer, m);
    uint64_t offset = m ? address - m->start + m->offset : address;
    const struct code_range *range =
        m && m->binary && binary_address_of_offset(m->binary, offset, &address)
            ? binary_range_at(m->binary, address)
            : NULL;
    struct stack_address added = {0};
    if (range) {
        added.place = place_in(namer->p, m, range, address);
        added.mapping = (uint32_t)(m - namer->mappings.items);
        added.fit = fit_of(namer, m->binary, address);
    } else {
        added.place.func = stack_input_nameless(namer->p, m ? m->object : (object_id){0}, offset);
    }
    if (m && !range) {
        m->lacked_names = true;
        m->tested++;
        m->misfits++;
    }
    VEC_PUSH(&namer->addresses, added);
    return (uint32_t)namer->addresses.count - 1;
}

uint32_t address_namer_find(struct address_namer *namer, uint64_t address) {
    uint32_t row = table_intern(&namer->known, &address);
    if (row < namer->addresses.count)
        return row;
    size_t before = VEC_COUNT_UP_TO(&namer->mappings, address);
    struct recorded_mapping *m = before ? &namer->mappings.items[before - 1] : NULL;
    return address_namer_add(namer, m && address < m->end ? m : NULL, address);
}

void address_namer_test_call(struct address_namer *namer, uint32_t position) {
    struct stack_address *at = &namer->addresses.items[position];
    if (at->is_counted || (at->fit != CALL_FITS && at->fit != CALL_MISFITS))
        return;
    at->is_counted = true;
    namer->mappings.items[at->mapping].tested++;
    namer->mappings.items[at->mapping].misfits += at->fit == CALL_MISFITS;
}

void address_namer_add_sample(struct address_namer *namer, const int64_t *costs) {
    size_t count = namer->stack.count;
    VEC_RESERVE(&namer->frames, count + 1);
    bool is_call = false;
    for (size_t i = 0; i < count; i++) {
        const struct stack_address *at = &namer->addresses.items[namer->stack.items[i]];
        namer->frames.items[count - 1 - i] = at->place;
        if (is_call)
            address_namer_test_call(namer, namer->stack.items[i]);
        /* What could not be tested may be a trampoline too. */
        is_call = !i || at->fit == CALL_FITS || at->fit == CALL_MISFITS;
    }
    stack_input_add(namer->p, namer->frames.items, count, costs);
    namer->stack.count = 0;
}

/* Without a build id, the calls in the stacks and the files' times are all that can tell. */
static void warn_of_doubt(const struct address_namer *namer, const struct recorded_mapping *m) {
    const char *path = binary_info(m->binary)->path, *origin = namer->in->name;
    bool is_given = is_substituted(namer, m);
    if (m->misfits && m->misfits >= m->tested / 5.0)
        profile_warn(
            namer->p,
            "%s seems not to be the build that %s was recorded from: %u of %u addresses do "
            "not fit its code. Its names and lines are then wrong.",
            path, origin, m->misfits, m->tested);
    else if (file_is_newer(path, namer->made_ns, is_given))
        profile_warn(namer->p,
                     "%s is newer than %s, which has no build id for it. If it was rebuilt, its "
                     "names and lines may be wrong.",
                     path, origin);
    else if (is_given && !m->tested &&
             strcmp(text_base_name(path), text_base_name(path_of(namer, m))) != 0)
        profile_warn(namer->p,
                     "Nothing in %s shows that %s is the program that was profiled. If it is not, "
                     "the names are wrong.",
                     origin, path);
}

void address_namer_finish(struct address_namer *namer) {
    const char *first = NULL;
    size_t lacking = 0;
    for (size_t i = 0; i < namer->mappings.count; i++) {
        const struct recorded_mapping *m = &namer->mappings.items[i];
        if (m->lacked_names && !m->binary && *path_of(namer, m) && lacking++ == 0)
            first = path_of(namer, m);
        if (!m->binary)
            continue;
        if (!m->is_proven)
            warn_of_doubt(namer, m);
        size_t count;
        for (const char *const *next = binary_warnings(m->binary, &count); count--; next++)
            profile_warn(namer->p, "%s", *next);
        binary_close(m->binary);
    }
    if (first)
        profile_warn(namer->p,
                     "The profile has no names for the code of %s%s, so each address is shown by "
                     "itself; give the program with --exe, or read the profile where it was made.",
                     first, lacking > 1 ? " and of other objects" : "");
    profile_warn_of_folded_code(namer->p);
    VEC_FREE(&namer->mappings);
    VEC_FREE(&namer->addresses);
    VEC_FREE(&namer->stack);
    VEC_FREE(&namer->frames);
    table_free(&namer->known);
}
