#include "engine/runtime/warm_start.h"

#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/code_map.h"

#include <sys/mman.h>

extern char __start_carried[] __attribute__((visibility("hidden")));
extern char __stop_carried[] __attribute__((visibility("hidden")));

/* A block holds a page with this and the variables, and then the pieces. */
struct header {
    struct piece cache;
    void *heap;
    uint64_t stack_limit;
    uint32_t long_returns_seen;
    bool is_instrumenting, has_long_returns;
};

enum { PIECES = 1 + CODE_CACHE_PIECES };

static size_t code_taken;

static size_t variables_size(void) {
    return (size_t)(__stop_carried - __start_carried);
}

static void list_pieces(struct piece pieces[PIECES]) {
    pieces[0] = heap_piece();
    code_cache_list_pieces(pieces + 1);
    for (struct piece *piece = pieces; piece < pieces + PIECES; piece++)
        piece->size = align_up(piece->size, PAGE);
}

static void read_whole(int fd, void *to, size_t size, uint64_t offset) {
    if ((size_t)SYS(pread64, fd, to, size, offset) != size)
        engine_fail("The profiler cannot read its saved translations; free some memory.");
}

/* A cold piece is mapped, since few of its pages will be touched. */
static void take_piece(struct piece piece, int fd, uint64_t offset) {
    int protection = PROT_READ | PROT_WRITE | (piece.is_code ? PROT_EXEC : 0);
    if (piece.is_hot || is_error(SYS(mmap, piece.start, piece.size, protection,
                                     MAP_PRIVATE | MAP_FIXED, fd, offset)))
        read_whole(fd, piece.start, piece.size, offset);
}

bool warm_start_take(int session_fd) {
    if (!process->saved_block || !heap_piece().start)
        return false;
    uint64_t offset = process->saved_block * BLOCK_SIZE;
    struct header header;
    read_whole(session_fd, &header, sizeof header, offset);
    if (header.stack_limit != engine.stack_limit ||
        header.is_instrumenting != engine.is_instrumenting || !heap_move(header.heap) ||
        !code_cache_create_at(header.cache))
        return false;
    read_whole(session_fd, __start_carried, variables_size(), offset + sizeof header);
    engine.has_long_returns = header.has_long_returns;
    engine.long_returns_seen = header.long_returns_seen;

    struct piece pieces[PIECES];
    list_pieces(pieces);
    offset += PAGE;
    for (struct piece *piece = pieces; piece < pieces + PIECES; offset += piece++->size)
        take_piece(*piece, session_fd, offset);
    code_map_start_warm();
    code_taken = code_cache_code_size();
    return true;
}

static bool is_worth_saving(void) {
    return process->may_offer && code_cache_code_size() > code_taken + code_taken / 4 &&
           heap_piece().start && code_map_can_be_carried() && !engine.wants_recycle;
}

static bool save(const struct piece pieces[PIECES], uint64_t block, size_t size) {
    char *saved = channel_try_to_map(NULL, block, 0, size);
    if (!saved)
        return false;
    SYS(madvise, saved, size, MADV_POPULATE_WRITE);
    *(struct header *)saved =
        (struct header){code_cache_place(),       pieces[0].start,         engine.stack_limit,
                        engine.long_returns_seen, engine.is_instrumenting, engine.has_long_returns};
    memcpy(saved + sizeof(struct header), __start_carried, variables_size());
    char *next = saved + PAGE;
    for (const struct piece *piece = pieces; piece < pieces + PIECES; next += piece++->size)
        memcpy(next, piece->start, piece->size);
    pages_unmap(saved, size);
    return true;
}

void warm_start_forgo(void) {
    process->may_offer = false;
}

void warm_start_offer(void) {
    if (!is_worth_saving())
        return;
    warm_start_forgo();
    struct piece pieces[PIECES];
    list_pieces(pieces);
    size_t size = PAGE;
    for (const struct piece *piece = pieces; piece < pieces + PIECES; piece++)
        size += piece->size;
    struct record_offer *offer = channel_begin(RECORD_OFFER, sizeof *offer);
    offer->size = size;
    if (!channel_request() || !process->reply.block || !save(pieces, process->reply.block, size))
        return;
    channel_begin(RECORD_SAVED, sizeof(struct record));
    channel_commit();
}
