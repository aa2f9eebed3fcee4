#include "analysis/patterns/aliases.h"

#include "base/text.h"
#include "model/runtimes.h"

char *func_machine_names(const struct profile *p, func_id id) {
    const struct func *func = profile_func(p, id);
    const char *name = profile_text(p, func->name), *symbol = profile_text(p, func->symbol);
    const char *region = strstr(name, "[parallel "),
               *mark = region ? region : strstr(name, "[task ");
    if (!mark || !(runtime_roles(symbol, "") & ROLE_OPENMP_BODY))
        return NULL;
    const char *of_gcc = strstr(symbol, "._omp_fn."), *suffix = strchr(symbol, '.');
    const char *entry = !region ? "" : of_gcc ? "\nGOMP_parallel" : "\n__kmpc_fork_call";
    return text_starts_with(symbol, "_Z")
               ? xasprintf("%.*s[clone %s]%s", (int)(mark - name), name, suffix, entry)
               : xasprintf("%s%s", symbol, entry);
}
