#include "symbols/perf_map.h"

#include "symbols/sort.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_map(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    bool is_ours = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   (status.st_uid == geteuid() || geteuid() == 0);
    FILE *file = is_ours ? fdopen(fd, "r") : NULL;
    if (!file && fd >= 0)
        close(fd);
    return file;
}

static void add_line(struct perf_map *map, char *line) {
    uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
    const char *name = line + strspn(line, " \t");
    size_t length = strcspn(name, "\r\n");
    if (start + size > start && name > line && length)
        VEC_PUSH(&map->entries, (struct perf_map_entry){start, start + size,
                                                        arena_strndup(&map->arena, name, length),
                                                        map->entries.count});
}

/* Code that was overwritten even in part is gone. */
static void drop_overwritten(struct perf_map *map) {
    struct perf_map_entry *entries = map->entries.items;
    size_t kept = 0;
    for (size_t i = 0; i < map->entries.count; i++) {
        if (!kept || entries[i].start >= entries[kept - 1].end)
            entries[kept++] = entries[i];
        else if (entries[i].order > entries[kept - 1].order)
            entries[kept - 1] = entries[i];
    }
    map->entries.count = kept;
}

void perf_map_read(struct perf_map *map, pid_t pid) {
    *map = (struct perf_map){0};
    FILE *file = open_map(pid);
    if (!file)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        add_line(map, line);
    free(line);
    fclose(file);
    VEC_SORT_BY_ADDRESS(&map->entries);
    drop_overwritten(map);
}

void perf_map_free(struct perf_map *map) {
    VEC_FREE(&map->entries);
    arena_free(&map->arena);
}

const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address) {
    size_t before = VEC_COUNT_UP_TO(&map->entries, address);
    const struct perf_map_entry *entry = before ? &map->entries.items[before - 1] : NULL;
    return entry && address < entry->end ? entry : NULL;
}
