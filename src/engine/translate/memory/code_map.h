/* Which memory holds code, what file it came from, and whether it can change unannounced. */
#pragma once

#include "engine/translate/memory/objects.h"

/* What is known about an address. */
struct located_span {
    bool is_executable;
    bool is_checked;              /* its bytes are compared each time before they run */
    uint32_t flags, range;        /* of its range; generated code is one large filler */
    struct mapped_object *object; /* NULL for generated code */
    uint64_t start, end;          /* of the range */
    uint64_t fetch_end;           /* instructions can be read up to here */
};

/* From then on, translations are taken to depend on the memory at `pc`. */
struct located_span code_map_locate(uint64_t pc);
/* The bytes that can be read at `pc`. Generated code may be mapped beyond the end of its file. */
size_t span_fetchable(const struct located_span *span, uint64_t pc);

static inline bool span_holds(const struct located_span *span, uint64_t pc) {
    return pc >= span->start && pc < span->end;
}

static inline bool span_starts_function(const struct located_span *span, uint64_t pc) {
    return pc == span->start && !(span->flags & (RANGE_FILLER | RANGE_STUB));
}

/* These follow the program's system calls, and may ask for recycling. `fd` is -1 for
 * anonymous memory. */
void code_map_add(uint64_t start, uint64_t end, int protection, bool is_shared, int fd,
                  uint64_t file_offset);
void code_map_add_vdso(uint64_t start, uint64_t end);
void code_map_protect(uint64_t start, uint64_t end, int protection);
void code_map_remove(uint64_t start, uint64_t end);
bool code_map_overlaps(uint64_t start, uint64_t end);
/* Whether all of it is. */
bool code_map_is_executable(uint64_t start, uint64_t end);

/* A byte in the code cache's reach that is 0 while the page of checked code may be executed. */
const uint8_t *code_map_page_token(uint64_t address);
void code_map_forget_translations(void);

/* Whether all translations are of files that can be recognised again. */
bool code_map_can_be_carried(void);
/* The map is another image's, which had the translations. Empties it, but keeps in mind what they
 * assume: mapping anything else there has them recycled. */
void code_map_start_warm(void);
