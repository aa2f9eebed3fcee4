/* The records that the sampler takes from perf_event_open's rings, one after another. The samples
 * that come of them must make a sound profile. */
#include "harness.h"

#include "process/mapped_file.h"
#include "sample/kernel.h"
#include "sample/methods/perf_records.h"

#include <assert.h>

enum { PERIOD_NS = 1000 * 1000, LEAST_RECORD = 24, BEYOND_ANY_PID = 1 << 30 };

/* Made-up paths must not lead to real files. */
int __wrap_mapped_file_open(const struct mapped_file *file, struct error *err);
int __wrap_mapped_file_open(const struct mapped_file *file, struct error *err) {
    error_set_cause(err, "%s is not opened while fuzzing", file->mapping.path);
    return -1;
}

void __wrap_kernel_symbols_read(struct kernel_symbols *k, uint64_t lowest, uint64_t highest);
void __wrap_kernel_symbols_read(struct kernel_symbols *k, uint64_t lowest, uint64_t highest) {
    (void)lowest, (void)highest;
    *k = (struct kernel_symbols){0};
}

/* Nor must made-up ids lead to real processes. And no kernel loses 2^32 samples at once. */
static void tame(struct perf_event_header *record) {
    uint32_t *fields = (uint32_t *)(record + 1);
    bool has_parent = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    for (size_t i = 0; i < (has_parent ? 4 : 2); i++)
        fields[i] |= BEYOND_ANY_PID;
    if (record->type == PERF_RECORD_LOST)
        ((uint64_t *)fields)[1] &= UINT32_MAX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct samples samples;
    samples_init(&samples);
    struct perf_event_header header;
    for (size_t at = 0; size - at >= sizeof header; at += header.size) {
        memcpy(&header, data + at, sizeof header);
        if (header.size < LEAST_RECORD || header.size > size - at)
            break;
        /* In a block of its own, ASan sees a read past its end. */
        struct perf_event_header *record = memcpy(xmalloc(header.size), data + at, header.size);
        tame(record);
        perf_read_record(&samples, record);
        free(record);
    }
    tasks_end_all(&samples.tasks);
    struct profile p;
    struct error err;
    profile_init(&p);
    samples_to_profile(&samples, PERIOD_NS, &p);
    bool is_sound = profile_finish(&p, "the sampled profile", &err);
    assert(is_sound && p.totals[0] == samples.taken * PERIOD_NS);
    profile_free(&p);
    samples_free(&samples);
    return 0;
}
