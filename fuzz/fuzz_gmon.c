#include "harness.h"

#include "formats/gmon/gmon.h"

/* The file does not record its word size or byte order, so each is tried, and then a guess. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct gmon_target targets[] = {{8, false, false},
                                                 {8, false, true},
                                                 {4, false, false},
                                                 {4, true, false},
                                                 {0, false, false}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct gmon g;
        struct error err;
        gmon_init(&g, targets[i]);
        if (gmon_parse(&g, data, size, "first", GMON_ANY, &err))
            gmon_parse(&g, data, size, "second", GMON_ANY, &err);
        gmon_free(&g);
    }
    return 0;
}
