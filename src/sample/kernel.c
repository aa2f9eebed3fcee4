#include "sample/kernel.h"

#include "base/text.h"
#include "symbols/cache.h"
#include "symbols/sort.h"

#include <sys/syscall.h>

/* The kernel's own code stays as it is until the next boot. That of modules comes and goes. */
struct lasting_code {
    uint64_t start, end;
};

enum { BLOCK_LASTING, BLOCK_SYMBOLS, BLOCK_NAMES, BLOCKS };

/* Lines of "ADDRESS TYPE NAME", perhaps with a module after a tab. */
static struct lasting_code read_list(struct kernel_symbols *k) {
    struct lasting_code lasting = {0};
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return lasting;
    char *line = NULL, *rest;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\t\n")] = '\0';
        uint64_t address = strtoull(line, &rest, 16);
        if (!address || strlen(rest) <= 3)
            continue;
        const char *name = rest + 3;
        lasting.start = strcmp(name, "_stext") == 0 ? address : lasting.start;
        lasting.end = strcmp(name, "_etext") == 0 ? address : lasting.end;
        if (!strchr("tTwW", rest[1])) /* on AArch64, _etext is listed as data */
            continue;
        VEC_PUSH(&k->all, (struct kernel_symbol){address, k->names.count});
        buffer_append(&k->names, name, strlen(name) + 1);
    }
    free(line);
    fclose(file);
    VEC_SORT_BY_ADDRESS(&k->all);
    while (k->names.count % 8)
        buffer_append(&k->names, "", 1);
    return lasting;
}

/* NULL if this boot cannot be told from others. */
static char *cache_name(void) {
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    char id[40];
    bool is_known = file && fscanf(file, "%39[0-9a-f-]", id) == 1;
    if (file)
        fclose(file);
    return is_known ? xasprintf("kernel-%s", id) : NULL;
}

static bool take_cached(struct kernel_symbols *k, const struct cache_file *file, uint64_t lowest,
                        uint64_t highest) {
    struct cached_block range = cache_block(file, BLOCK_LASTING);
    const struct lasting_code *lasting = range.bytes;
    if (range.size != sizeof *lasting || lowest < lasting->start || highest >= lasting->end)
        return false;
    struct cached_block symbols = cache_block(file, BLOCK_SYMBOLS);
    struct cached_block names = cache_block(file, BLOCK_NAMES);
    if (!symbols.size || !names.size || ((const char *)names.bytes)[names.size - 1])
        return false;
    k->all.count = symbols.size / sizeof *k->all.items;
    VEC_RESERVE(&k->all, k->all.count);
    memcpy(k->all.items, symbols.bytes, k->all.count * sizeof *k->all.items);
    buffer_append(&k->names, names.bytes, names.size);
    return true;
}

void kernel_symbols_read(struct kernel_symbols *k, uint64_t lowest, uint64_t highest) {
    char *name = cache_name();
    struct cache_file file = {0};
    if (name)
        cache_open(&file, name);
    if (!take_cached(k, &file, lowest, highest)) {
        struct lasting_code lasting = read_list(k);
        struct cached_block blocks[BLOCKS] = {
            [BLOCK_LASTING] = {&lasting, sizeof lasting},
            [BLOCK_SYMBOLS] = {k->all.items, k->all.count * sizeof *k->all.items},
            [BLOCK_NAMES] = {k->names.items, k->names.count},
        };
        if (name && lasting.start && lasting.end && !file.block_count)
            cache_store(name, blocks, BLOCKS);
    }
    cache_close(&file);
    free(name);
}

void kernel_symbols_free(struct kernel_symbols *k) {
    VEC_FREE(&k->all);
    buffer_free(&k->names);
}

const char *kernel_function_at(const struct kernel_symbols *k, uint64_t address) {
    enum { LONGEST = 1 << 17 }; /* further on lies code that has no symbol, such as a filter's */
    size_t before = VEC_COUNT_UP_TO(&k->all, address);
    const struct kernel_symbol *symbol = before ? &k->all.items[before - 1] : NULL;
    return symbol && address - symbol->address < LONGEST && symbol->name < k->names.count
               ? k->names.items + symbol->name
               : NULL;
}

const char *kernel_syscall_name(long number) {
    static const struct {
        long number;
        const char *name;
    } calls[] = {
#include ARCPROF_SYSCALL_NAMES
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return calls[i].name;
    return NULL;
}

/* The processor's name, "do" or "se" stands for the star. */
const char *kernel_syscall_of_function(const char *function) {
    return text_matches_wildcard("__*_sys_?*", function)
               ? strstr(function + 2, "_sys_") + strlen("_sys_")
               : NULL;
}
