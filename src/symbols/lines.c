/* Answers from digests, which come from the cache where it has them and else from the DWARF. */
#include "symbols/lines.h"

#include "base/hash.h"
#include "base/table.h"
#include "symbols/cache.h"
#include "symbols/dwarf/digest.h"
#include "symbols/dwarf/entries.h"
#include "symbols/dwarf/function_runs.h"
#include "symbols/dwarf/line_program.h"
#include "symbols/dwarf/optimisation.h"
#include "symbols/sort.h"

#include <dwarf.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>

/* A smaller file is read about as fast as the cache is written. */
enum { MIN_CACHED_FILE_SIZE = 256 << 10 };
/* A debug file up to this size, such as the C library's, is digested whole in a tenth of a second.
 */
enum { MAX_COMPLETED_FILE_SIZE = 8 << 20 };
enum { BLOCK_RANGES, BLOCK_OFFSETS, BLOCK_UNITS /* + unit */ };

struct unit_lines {
    struct digest_header counts;
    const struct digest_row *rows;
    const struct labelled_span *spans;
    const struct digest_call *calls;
    const char *text;
    struct inlined_call *inlined; /* parallel to `calls`, filled on demand */
    struct buffer fresh;          /* the digest, unless it is in the cache */
    bool is_cacheable;
};

struct lines {
    struct binary *binary, *dwarf_file;
    pthread_t preparer;
    bool is_preparing, is_ready;

    struct digest_source source;
    bool sections_were_opened, has_warned;

    char *cache_name; /* NULL if this binary is not cached */
    struct cache_file cache;
    bool cache_is_behind;

    struct unit_map map;
    struct unit_lines **units; /* NULL until asked about */
    struct table readable;     /* a mangled name's address: the demangled one's */
    struct arena arena;
    struct location last;
};

static struct debug_sections *sections_of(struct lines *l) {
    if (!l->sections_were_opened && l->dwarf_file)
        l->source.sections = debug_sections_open(l->dwarf_file);
    l->sections_were_opened = true;
    return l->source.sections;
}

/* The build id alone is not enough: strip, dwz and debugedit change a file and keep its id. */
static char *make_cache_name(const struct binary *b, const struct binary *file) {
    if (!file || file->size < MIN_CACHED_FILE_SIZE || file->fd < 0)
        return NULL;
    const struct stat status = file->status;
    uint64_t identity[] = {
        file->size,
        status.st_mtim.tv_sec,
        status.st_mtim.tv_nsec,
        b->size,
        *b->info.build_id ? 0 : status.st_ino,
        *b->info.build_id ? 0 : status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec};
    return xasprintf("%s-%016" PRIx64, *b->info.build_id ? b->info.build_id : "none",
                     hash_bytes(identity, sizeof identity));
}

static bool load_map(struct lines *l) {
    struct cached_block ranges = cache_block(&l->cache, BLOCK_RANGES);
    struct cached_block offsets = cache_block(&l->cache, BLOCK_OFFSETS);
    if (!ranges.bytes || !offsets.bytes)
        return false;
    const struct unit_range *range = ranges.bytes;
    for (size_t i = 0; i < offsets.size / sizeof(uint64_t); i++)
        VEC_PUSH(&l->map.offsets, ((const uint64_t *)offsets.bytes)[i]);
    for (size_t i = 0; i < ranges.size / sizeof *range; i++)
        if (range[i].unit < l->map.offsets.count)
            VEC_PUSH(&l->map.ranges, range[i]);
    return true;
}

static void *prepare(void *context) {
    struct lines *l = context;
    if (l->cache_name)
        cache_open(&l->cache, l->cache_name);
    if (!load_map(l) && sections_of(l)) {
        unit_map_read(&l->map, l->binary, l->source.sections);
        l->cache_is_behind = true;
    }
    l->units = xcalloc(l->map.offsets.count + 1, sizeof *l->units);
    l->is_ready = true;
    return NULL;
}

static void make_lines(struct binary *b) {
    struct lines *l = b->lines = xcalloc(1, sizeof *l);
    l->binary = l->source.binary = b;
    l->dwarf_file = binary_dwarf_file(b);
    l->cache_name = make_cache_name(b, l->dwarf_file);
    l->source.scopes = scopes_new();
    l->readable = table_make(sizeof(const char *), 1);
}

void binary_prepare_lines(struct binary *b) {
    if (b->lines)
        return;
    make_lines(b);
    if (!b->lines->dwarf_file)
        return;
    sigset_t all, before; /* signals are for the caller's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    b->lines->is_preparing = pthread_create(&b->lines->preparer, NULL, prepare, b->lines) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool binary_has_dwarf(struct binary *b) {
    if (!b->lines)
        make_lines(b);
    return b->lines->dwarf_file != NULL;
}

static struct lines *settled_lines(struct binary *b) {
    if (!b->lines)
        make_lines(b);
    if (b->lines->is_preparing)
        pthread_join(b->lines->preparer, NULL);
    b->lines->is_preparing = false;
    return b->lines;
}

static bool is_consistent(const struct unit_lines *u) {
    const struct digest_header *n = &u->counts;
    bool good = n->text_size && u->text[n->text_size - 1] == '\0';
    for (size_t i = 0; i < n->row_count; i++)
        good &= u->rows[i].file < n->text_size;
    for (size_t i = 0; i < n->span_count; i++)
        good &= u->spans[i].label <= n->call_count;
    for (size_t i = 0; i < n->call_count; i++) {
        const struct digest_call *c = &u->calls[i];
        good &= c->parent <= i && MAX(c->name, MAX(c->decl_file, c->call_file)) < n->text_size;
    }
    return good;
}

static bool use_digest(struct unit_lines *u, struct cached_block digest) {
    struct cursor c = {digest.bytes, digest.size, .failed = false};
    const struct digest_header *counts = (const void *)cursor_take(&c, sizeof *counts);
    if (!counts)
        return false;
    u->counts = *counts;
    u->rows = (const void *)cursor_take(&c, counts->row_count * sizeof *u->rows);
    u->spans = (const void *)cursor_take(&c, counts->span_count * sizeof *u->spans);
    u->calls = (const void *)cursor_take(&c, counts->call_count * sizeof *u->calls);
    u->text = (const char *)cursor_take(&c, counts->text_size);
    return !c.failed && is_consistent(u);
}

static struct unit_lines *unit_of(struct lines *l, size_t index) {
    if (l->units[index])
        return l->units[index];
    struct unit_lines *u = l->units[index] = arena_alloc(&l->arena, 1, sizeof *u);
    if (!use_digest(u, cache_block(&l->cache, BLOCK_UNITS + index))) {
        if (sections_of(l))
            u->is_cacheable = digest_make(&u->fresh, &l->source, l->map.offsets.items[index]);
        l->cache_is_behind |= u->is_cacheable;
        if (!use_digest(u, (struct cached_block){u->fresh.items, u->fresh.count}))
            u->counts = (struct digest_header){0};
    }
    u->inlined = xcalloc(u->counts.call_count + 1, sizeof *u->inlined);
    return u;
}

static const char *readable_name(struct lines *l, const char *name) {
    int64_t *known = table_values(&l->readable, table_intern(&l->readable, &name));
    if (!*known)
        *known = (intptr_t)binary_demangle(l->binary, name);
    return (const char *)(intptr_t)*known;
}

static const struct inlined_call *inlined_call(struct lines *l, struct unit_lines *u,
                                               uint64_t number) {
    for (uint64_t at = number; at && !u->inlined[at - 1].name; at = u->calls[at - 1].parent) {
        const struct digest_call *call = &u->calls[at - 1];
        const char *stored = u->text + call->name, *name = readable_name(l, stored);
        u->inlined[at - 1] = (struct inlined_call){
            .parent = call->parent ? &u->inlined[call->parent - 1] : NULL,
            .name = name,
            .symbol = name == stored ? "" : stored,
            .decl_file = u->text + call->decl_file,
            .call_file = u->text + call->call_file,
            .decl_line = call->decl_line,
            .call_line = call->call_line,
        };
    }
    return number ? &u->inlined[number - 1] : NULL;
}

/* The last item that starts at or before `address`, or NULL. Narrows `where` to end at the next. */
static const void *narrow(struct location *where, uint64_t address, const void *items, size_t count,
                          size_t size) {
    size_t before = count_up_to(items, count, size, address);
    if (before < count)
        where->end = MIN(where->end, address_of_item(items, before, size));
    if (!before)
        return NULL;
    where->start = MAX(where->start, address_of_item(items, before - 1, size));
    return (const char *)items + (before - 1) * size;
}

static struct location look_up(struct lines *l, uint64_t address) {
    struct location where = {.end = UINT64_MAX, .file = ""};
    const struct unit_range *range =
        narrow(&where, address, l->map.ranges.items, l->map.ranges.count, sizeof *range);
    if (!range || address >= range->end) {
        where.start = range ? range->end : 0;
        return where;
    }
    where.end = range->end;
    struct unit_lines *u = unit_of(l, range->unit);
    const struct digest_row *row =
        narrow(&where, address, u->rows, u->counts.row_count, sizeof *row);
    const struct labelled_span *span =
        narrow(&where, address, u->spans, u->counts.span_count, sizeof *span);
    if (row) {
        where.file = u->text + row->file;
        where.line = row->line;
    }
    where.inlined = span ? inlined_call(l, u, span->label) : NULL;
    return where;
}

/* Returns whether there was anything to say. */
static bool warn_of_gaps(struct lines *l) {
    const struct debug_sections *d = l->source.sections;
    const char *path = l->binary->info.path;
    if (!l->sections_were_opened || !l->dwarf_file)
        return false;
    if (!d || d->damaged_section)
        binary_warn(l->binary,
                    "The debug information in %s is damaged or of an unknown kind, so lines and "
                    "inlined functions are missing.",
                    l->dwarf_file->info.path);
    else if (d->missing_file)
        binary_warn(
            l->binary,
            "%s keeps part of its debug information in %s (made by dwz), which is missing or "
            "of another build, so some lines and inlined functions are missing.",
            path, d->missing_file);
    else if (l->source.missing_unit)
        binary_warn(l->binary,
                    "The split debug information of %s (%s, or a .dwp package) is missing or of "
                    "another build, so inlined functions count as their callers. Put it beside the "
                    "binary.",
                    path, l->source.missing_unit);
    else
        return false;
    return true;
}

struct location binary_locate(struct binary *b, uint64_t address) {
    struct lines *l = settled_lines(b);
    if (!l->is_ready)
        prepare(l);
    if (address < l->last.start || address >= l->last.end) {
        l->last = look_up(l, address);
        l->has_warned = l->has_warned || warn_of_gaps(l);
    }
    return l->last;
}

struct heading_search {
    struct program_row row;
    bool is_found;
};

static void note_heading(void *context, const struct program_row *row) {
    struct heading_search *s = context;
    /* The function before may end with a row at this address, which is no statement. */
    if (!s->is_found && row->address == s->row.address && row->is_statement && !row->ends_sequence)
        *s = (struct heading_search){*row, true};
}

/* Finds the top entry of the unit that has `address`; NULL if there is none. */
static struct debug_sections *find_unit(struct lines *l, uint64_t address, Dwarf_Die *top) {
    const struct unit_range *range = narrow(&(struct location){0}, address, l->map.ranges.items,
                                            l->map.ranges.count, sizeof *range);
    struct debug_sections *d = range && address < range->end ? sections_of(l) : NULL;
    return d && dwarf_offdie(d->dwarf, l->map.offsets.items[range->unit], top) ? d : NULL;
}

bool binary_judge_optimisation(struct binary *b, uint64_t address, bool *is_optimised) {
    struct lines *l = settled_lines(b);
    if (!l->is_ready)
        prepare(l);
    Dwarf_Die top;
    return find_unit(l, address, &top) && optimisation_judge(&top, address, is_optimised);
}

struct location binary_locate_heading(struct binary *b, uint64_t start) {
    struct location where = binary_locate(b, start);
    struct lines *l = b->lines;
    Dwarf_Die top;
    struct debug_sections *d = where.line ? find_unit(l, start, &top) : NULL;
    if (!d)
        return where;
    struct line_program program;
    struct heading_search search = {.row.address = start};
    line_program_open(&program, d, &top);
    line_program_run(&program, b, note_heading, &search);
    if (search.is_found) {
        where.file = arena_strdup(&l->arena, line_program_path(&program, search.row.file));
        where.line = search.row.line;
    }
    line_program_close(&program);
    return where;
}

struct line_walk {
    struct line_program program;
    struct arena *arena;
    const char **paths; /* by file number; they outlive the program */
    line_visitor *visit;
    void *context;
    bool saw_row;
};

static void pass_row(void *context, const struct program_row *row) {
    struct line_walk *w = context;
    const char **path = &w->paths[MIN(row->file, w->program.files.count)];
    if (!*path)
        *path = arena_strdup(w->arena, line_program_verbatim_path(&w->program, row->file));
    w->saw_row = true;
    w->visit(w->context, &(struct line_table_row){row->address, *path, row->line, row->is_statement,
                                                  row->ends_sequence});
}

bool binary_walk_lines(struct binary *b, line_visitor *visit, void *context) {
    struct debug_sections *d = sections_of(settled_lines(b));
    struct line_walk w = {.arena = &b->lines->arena, .visit = visit, .context = context};
    Dwarf_Die top;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         d && dwarf_get_units(d->dwarf, unit, &unit, NULL, &type, &top, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        line_program_open(&w.program, d, &top);
        w.paths = xcalloc(w.program.files.count + 1, sizeof *w.paths);
        line_program_run(&w.program, b, pass_row, &w);
        free(w.paths);
        line_program_close(&w.program);
    }
    return w.saw_row;
}

void binary_walk_functions(struct binary *b, run_visitor *visit, void *context) {
    struct debug_sections *d = sections_of(settled_lines(b));
    if (d)
        function_runs_walk(b, d->dwarf, visit, context);
}

/* A compressed file that is in the cache and had to be inflated again would go on costing that
 * for every unit that some later run is the first to enter. */
static bool is_worth_completing(const struct lines *l) {
    const struct section *info = binary_section(l->dwarf_file, ".debug_info");
    return l->cache.bytes && l->dwarf_file != l->binary && info && (info->flags & SHF_COMPRESSED) &&
           l->dwarf_file->size <= MAX_COMPLETED_FILE_SIZE;
}

static void update_cache(struct lines *l) {
    const struct unit_map *map = &l->map;
    for (size_t i = is_worth_completing(l) ? map->offsets.count : 0; i--;)
        unit_of(l, i);
    size_t count = BLOCK_UNITS + map->offsets.count;
    struct cached_block *blocks = xcalloc(count, sizeof *blocks);
    blocks[BLOCK_RANGES] =
        (struct cached_block){map->ranges.items, map->ranges.count * sizeof *map->ranges.items};
    blocks[BLOCK_OFFSETS] =
        (struct cached_block){map->offsets.items, map->offsets.count * sizeof *map->offsets.items};
    for (size_t i = BLOCK_UNITS; i < count; i++) {
        const struct unit_lines *u = l->units[i - BLOCK_UNITS];
        blocks[i] = u && u->is_cacheable ? (struct cached_block){u->fresh.items, u->fresh.count}
                                         : cache_block(&l->cache, i);
    }
    cache_store(l->cache_name, blocks, count);
    free(blocks);
}

static bool is_whole(const struct debug_sections *d) {
    return !d->missing_file && !d->damaged_section;
}

void lines_free(struct lines *l) {
    if (!l)
        return;
    settled_lines(l->binary);
    if (l->cache_name && l->cache_is_behind && is_whole(l->source.sections) &&
        !binary_was_overwritten(l->dwarf_file))
        update_cache(l);
    for (size_t i = 0; i < l->map.offsets.count; i++) {
        if (l->units[i]) {
            free(l->units[i]->inlined);
            buffer_free(&l->units[i]->fresh);
        }
    }
    free(l->units);
    VEC_FREE(&l->map.ranges);
    VEC_FREE(&l->map.offsets);
    table_free(&l->readable);
    arena_free(&l->arena);
    scopes_free(l->source.scopes);
    cache_close(&l->cache);
    split_package_close(&l->source.package);
    debug_sections_close(l->source.sections);
    free(l->cache_name);
    free(l);
}
