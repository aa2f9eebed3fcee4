#include "unit.h"

#include "sample/methods/perf_records.h"

#include <string.h>

/* Only a sysctl of the whole machine makes the kernel throttle, so this record is made up. */
TEST(throttled_sampling_is_told) {
    const struct {
        struct perf_event_header header;
        uint64_t time, id, stream, task, time_again;
    } record = {{PERF_RECORD_THROTTLE, 0, sizeof record}, 1, 2, 3, 4, 1};
    struct samples samples;
    samples_init(&samples);
    for (int i = 0; i < 3; i++)
        perf_read_record(&samples, &record.header);
    struct profile p;
    profile_init(&p);
    samples_to_profile(&samples, 1000, &p);
    CHECK(p.warnings.count == 1);
    CHECK(strstr(profile_text(&p, p.warnings.items[0]), "held samples back 3 times"));
    profile_free(&p);
    samples_free(&samples);
}
