#include "cli/recording/launching.h"

bool parse_geometry(const struct option_spec *spec, const char *text, void *field,
                    struct error *err) {
    (void)spec;
    return machine_parse_geometry(text, field, err);
}

int launch_status(const struct launch *l, int our_fault) {
    if (l->failure == LAUNCH_OUR_FAULT)
        return our_fault;
    return l->failure == LAUNCH_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}
