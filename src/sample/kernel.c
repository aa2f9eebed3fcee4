#include "sample/kernel.h"

#include "base/text.h"
#include "symbols/sort.h"

#include <sys/syscall.h>

/* Lines of "ADDRESS TYPE NAME", perhaps with a module after a tab. */
void kernel_symbols_read(struct kernel_symbols *k) {
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return;
    char *line = NULL, *rest;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\t\n")] = '\0';
        uint64_t address = strtoull(line, &rest, 16);
        if (address && strlen(rest) > 3 && strchr("tTwW", rest[1]))
            VEC_PUSH(&k->all, (struct kernel_symbol){address, arena_strdup(&k->arena, rest + 3)});
    }
    free(line);
    fclose(file);
    VEC_SORT_BY_ADDRESS(&k->all);
}

void kernel_symbols_free(struct kernel_symbols *k) {
    VEC_FREE(&k->all);
    arena_free(&k->arena);
}

const char *kernel_function_at(const struct kernel_symbols *k, uint64_t address) {
    enum { LONGEST = 1 << 17 }; /* further on lies code that has no symbol, such as a filter's */
    size_t before = VEC_COUNT_UP_TO(&k->all, address);
    const struct kernel_symbol *symbol = before ? &k->all.items[before - 1] : NULL;
    return symbol && address - symbol->address < LONGEST ? symbol->name : NULL;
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
