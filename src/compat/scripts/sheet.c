#include "compat/scripts/sheet.h"

#include "base/text.h"
#include "cli/cli.h"
#include "formats/callgrind_name.h"
#include "formats/formats.h"

#include <sys/stat.h>

void sheet_init(struct sheet *sheet) {
    *sheet = (struct sheet){.rows = table_make(sizeof(struct row_key), 0),
                            .lines = table_make(sizeof(struct line_key), 0),
                            .origins = table_make(sizeof(struct origin_key), 0)};
    strings_init(&sheet->strings);
}

void sheet_free(struct sheet *sheet) {
    strings_free(&sheet->strings);
    VEC_FREE(&sheet->inputs);
    table_free(&sheet->rows);
    table_free(&sheet->lines);
    table_free(&sheet->origins);
}

static str_id intern_renamed(struct sheet *sheet, const struct substitution *s, const char *text) {
    if (!s->replacement)
        return strings_intern(&sheet->strings, text, strlen(text));
    struct buffer renamed = {0};
    substitution_apply(s, text, &renamed);
    str_id id = strings_intern(&sheet->strings, buffer_text(&renamed), renamed.count);
    buffer_free(&renamed);
    return id;
}

/* Valgrind's formats spell an unknown name out, so an empty one there is meant to be empty. */
static const char *name_or_unknown(const struct profile *p, const char *name) {
    return *name || text_ends_with(profile_fact(p, "format"), "grind") ? name : UNKNOWN_NAME;
}

static str_id map_file(struct sheet_source *source, str_id id) {
    if (!source->files[id.index].index) {
        struct sheet *sheet = source->sheet;
        const char *path = name_or_unknown(&source->profile, profile_text(&source->profile, id));
        const char *folder = source->renaming->folder;
        if (folder && text_starts_with(path, folder))
            path += strlen(folder);
        str_id file = intern_renamed(sheet, &source->renaming->file, path);
        if (!source->needs_no_lines)
            table_intern(
                &sheet->origins,
                &(struct origin_key){file, strings_intern(&sheet->strings, path, strlen(path))});
        source->files[id.index].index = file.index + 1;
    }
    return (str_id){source->files[id.index].index - 1};
}

str_id sheet_source_name(struct sheet_source *source, const struct func *func) {
    const struct profile *p = &source->profile;
    struct buffer name = {0};
    if (source->keeps_levels || !p->arcs.count)
        callgrind_append_name(&name, p, func);
    else
        buffer_puts(&name, profile_text(p, func->name));
    str_id id = intern_renamed(source->sheet, &source->renaming->function,
                               name_or_unknown(p, buffer_text(&name)));
    buffer_free(&name);
    return id;
}

uint32_t sheet_source_row(struct sheet_source *source, func_id func, str_id file) {
    str_id *name = &source->functions[func.index];
    if (!name->index)
        name->index = sheet_source_name(source, profile_func(&source->profile, func)).index + 1;
    struct row_key key = {map_file(source, file), {name->index - 1}};
    return table_intern(&source->sheet->rows, &key);
}

static bool match_events(struct sheet *sheet, const struct profile *p, const char *path,
                         struct error *err) {
    if (!sheet->inputs.count) {
        for (size_t i = 0; i < p->event_count; i++) {
            sheet->events[i] =
                arena_strdup(&sheet->strings.arena, profile_text(p, p->events[i].name));
            sheet->recorded_count = p->events[i].formula.index ? sheet->recorded_count : i + 1;
        }
        sheet->event_count = p->event_count;
        table_widen(&sheet->rows, p->event_count);
        table_widen(&sheet->lines, p->event_count);
    }
    bool same = p->event_count == sheet->event_count;
    for (size_t i = 0; same && i < p->event_count; i++)
        same = strcmp(sheet->events[i], profile_text(p, p->events[i].name)) == 0;
    if (same)
        return true;
    error_set_cause(err, "the events of %s and %s don't match", sheet->inputs.items[0].path, path);
    return error_set_remedy(err, "record both with the same options, or use 'arcprof diff' or "
                                 "'arcprof merge', which match events by name");
}

static void describe_input(struct sheet *sheet, const struct profile *p, const char *path) {
    struct buffer lines = {0};
    struct table seen = table_make(sizeof(str_id), 0); /* each part repeats most of them */
    for (size_t i = 0; i < p->facts.count; i++) {
        struct fact fact = p->facts.items[i];
        if (strcmp(profile_text(p, fact.key), "desc") == 0 && table_add_new(&seen, &fact.value))
            buffer_printf(&lines, "%s\n", profile_text(p, fact.value));
    }
    table_free(&seen);
    const char *command = profile_fact(p, "command");
    struct sheet_input input = {
        .path = path,
        .command = arena_strdup(&sheet->strings.arena, command ? command : ""),
        .description = arena_strdup(&sheet->strings.arena, buffer_text(&lines))};
    buffer_free(&lines);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        input.modified = status.st_mtim;
    VEC_PUSH(&sheet->inputs, input);
}

static const struct place *place_at(const struct table *self, size_t index) {
    return &((const struct self_key *)table_key(self, index))->place;
}

static void find_stretches(struct sheet_source *source) {
    const struct table *self = &source->profile.self;
    for (uint32_t first = 0, end = 0; first < self->count; first = end) {
        const struct place *place = place_at(self, first);
        while (end < self->count && place_at(self, end)->func.index == place->func.index &&
               place_at(self, end)->file.index == place->file.index)
            end++;
        VEC_PUSH(
            &source->stretches,
            (struct self_stretch){sheet_source_row(source, place->func, place->file), first, end});
    }
}

static void add_signed(int64_t *sums, const struct sheet_source *source, size_t index) {
    const struct table *self = &source->profile.self;
    const int64_t *costs = table_values(self, index);
    for (size_t event = self->width; event--;)
        sums[event] += source->is_subtracted ? -costs[event] : costs[event];
}

/* Within one finished profile no sum can overflow, so the check is made once for each. */
static bool add_costs(struct sheet_source *source) {
    struct sheet *sheet = source->sheet;
    const struct table *self = &source->profile.self;
    for (size_t event = 0; event < sheet->event_count; event++) {
        int64_t magnitude = 0;
        for (size_t i = 0; i < self->count; i++)
            magnitude += llabs(table_values(self, i)[event]);
        if (__builtin_add_overflow(sheet->magnitudes[event], magnitude, &sheet->magnitudes[event]))
            return false;
        sheet->totals[event] += (source->is_subtracted ? -1 : 1) * source->profile.totals[event];
    }
    for (size_t s = 0; s < source->stretches.count; s++) {
        struct self_stretch stretch = source->stretches.items[s];
        for (size_t i = stretch.first; i < stretch.end; i++)
            add_signed(table_values(&sheet->rows, stretch.row), source, i);
    }
    return true;
}

void sheet_source_add_lines(struct sheet_source *source, const bool *files) {
    struct sheet *sheet = source->sheet;
    /* Only later inputs are worth a look-up, which keeps their sum as small as one of them. */
    uint32_t (*find_line)(struct table *, const void *) =
        sheet->lines.count ? table_intern : table_append;
    for (size_t s = 0; s < source->stretches.count; s++) {
        struct self_stretch stretch = source->stretches.items[s];
        struct line_key key = {sheet_row(sheet, stretch.row)->file, stretch.row, 0};
        for (size_t i = stretch.first; (!files || files[key.file.index]) && i < stretch.end; i++) {
            key.line = place_at(&source->profile.self, i)->line;
            uint32_t line = find_line(&sheet->lines, &key);
            add_signed(table_values(&sheet->lines, line), source, i);
        }
    }
}

bool sheet_source_load(struct sheet_source *source, const char *path, struct error *err) {
    struct profile *p = &source->profile;
    profile_init(p);
    struct load_options options = {.unspecified_function = UNSPECIFIED_FUNCTION,
                                   .keeps_names = true,
                                   .drops_lines = source->needs_no_lines,
                                   .drops_addresses = true};
    if (!formats_load(path, &options, p, err) || !match_events(source->sheet, p, path, err))
        return false;
    for (size_t i = 0; i < p->warnings.count; i++)
        cli_warn(profile_text(p, p->warnings.items[i]));
    describe_input(source->sheet, p, path);
    source->files = xcalloc(p->strings.texts.count, sizeof *source->files);
    source->functions = xcalloc(p->funcs.count, sizeof *source->functions);
    find_stretches(source);
    if (add_costs(source))
        return true;
    error_set_cause(err, "with %s the costs add up to more than 64 bits hold (2^63 - 1)", path);
    return error_set_remedy(err, "sum fewer profiles");
}

void sheet_source_close(struct sheet_source *source) {
    profile_free(&source->profile);
    VEC_FREE(&source->stretches);
    free(source->files);
    free(source->functions);
}

bool sheet_load_all(struct sheet *sheet, const string_list *paths, bool is_diff,
                    const struct renaming *renaming, struct error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        struct sheet_source source = {
            .sheet = sheet, .renaming = renaming, .is_subtracted = is_diff && i == 0};
        ok = sheet_source_load(&source, paths->items[i], err);
        if (ok)
            sheet_source_add_lines(&source, NULL);
        sheet_source_close(&source);
    }
    return ok;
}

static int compare_lines(const void *left, const void *right, void *lines) {
    const struct line_key *a = table_key(lines, *(const uint32_t *)left);
    const struct line_key *b = table_key(lines, *(const uint32_t *)right);
    return COMPARE(a->line, b->line);
}

struct table sheet_file_lines(struct sheet *sheet, str_id file) {
    if (!sheet->lines_by_file.first)
        sheet->lines_by_file =
            buckets_of_table(&sheet->strings.arena, &sheet->lines, offsetof(struct line_key, file),
                             sheet->strings.texts.count);
    uint32_t *entries = buckets_items(&sheet->lines_by_file, file.index);
    size_t count = buckets_size(&sheet->lines_by_file, file.index);
    qsort_r(entries, count, sizeof *entries, compare_lines, &sheet->lines);
    struct table lines = table_make(sizeof(uint32_t), sheet->event_count);
    for (size_t i = 0; i < count; i++) {
        const struct line_key *key = table_key(&sheet->lines, entries[i]);
        if (!lines.count || line_number_at(&lines, lines.count - 1) != key->line)
            table_append(&lines, &key->line);
        costs_add(table_values(&lines, lines.count - 1), table_values(&sheet->lines, entries[i]),
                  sheet->event_count);
    }
    return lines;
}

int sheet_compare_texts(const void *left, const void *right, void *sheet) {
    return strcmp(sheet_text(sheet, *(const str_id *)left),
                  sheet_text(sheet, *(const str_id *)right));
}

int sheet_compare_names(const struct sheet *sheet, uint32_t left, uint32_t right) {
    const struct row_key *a = sheet_row(sheet, left), *b = sheet_row(sheet, right);
    int order = strcmp(sheet_text(sheet, a->file), sheet_text(sheet, b->file));
    return order ? order : strcmp(sheet_text(sheet, a->function), sheet_text(sheet, b->function));
}

void sheet_prefetch_rows(const struct sheet *sheet, const uint32_t *rows, size_t count) {
    if (count <= 3)
        return;
    const struct row_key *next = sheet_row(sheet, rows[1]), *later = sheet_row(sheet, rows[2]);
    __builtin_prefetch(sheet_text(sheet, next->file));
    __builtin_prefetch(sheet_text(sheet, next->function));
    __builtin_prefetch(&sheet->strings.texts.items[later->file.index]);
    __builtin_prefetch(&sheet->strings.texts.items[later->function.index]);
    __builtin_prefetch(sheet_row(sheet, rows[3]));
    __builtin_prefetch(table_values(&sheet->rows, rows[3]));
}
