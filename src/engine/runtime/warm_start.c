#include "engine/runtime/warm_start.h"

#include "engine/data/data.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/memory/code_map.h"
#include "protocol/newer_linux.h"

#include <sys/mman.h>
#include <time.h>

/* A block holds this, and from the next page on the pieces. */
struct saved_image {
    struct memory_piece cache;
    uint64_t stack_limit;
    bool is_instrumenting;
    struct carried carried;
};

enum { PIECES = 1 + CODE_CACHE_PIECES };

static size_t code_taken;

static size_t header_size(void) {
    return align_up(sizeof(struct saved_image), page_size);
}

static void list_pieces(struct memory_piece pieces[PIECES]) {
    pieces[0] = heap_piece();
    code_cache_list_pieces(pieces + 1);
    for (struct memory_piece *piece = pieces; piece < pieces + PIECES; piece++)
        piece->size = align_up(piece->size, page_size);
}

static void read_whole(int fd, void *to, size_t size, uint64_t offset) {
    if ((size_t)SYS(pread64, fd, to, size, offset) != size)
        engine_fail("The profiler cannot read its saved translations; free some memory.");
}

/* A cold piece is mapped, since few of its pages will be touched. */
static void take_piece(struct memory_piece piece, int fd, uint64_t offset) {
    int protection = PROT_READ | PROT_WRITE | (piece.is_code ? PROT_EXEC : 0);
    if (piece.is_hot || is_error(memory_map((uint64_t)piece.start, piece.size, protection,
                                            MAP_PRIVATE | MAP_FIXED, fd, offset)))
        read_whole(fd, piece.start, piece.size, offset);
}

/* Saving is far quicker than translating it all again. The saver may be killed, though. */
static uint64_t await_saved_block(void) {
    enum { PATIENCE_MS = 300 };
    for (int i = 0; i < PATIENCE_MS && process->is_being_saved && !process->saved_block; i++)
        SYS(nanosleep, (&(struct timespec){0, 1000000}));
    return process->saved_block;
}

bool warm_start_take(int session_fd) {
    uint64_t offset = heap_piece().start ? await_saved_block() * BLOCK_SIZE : 0;
    if (!offset)
        return false;
    struct saved_image header;
    read_whole(session_fd, &header, sizeof header, offset);
    if (header.stack_limit != engine.stack_limit ||
        header.is_instrumenting != engine.is_instrumenting ||
        !heap_move(header.carried.heap.reserve) || !code_cache_create_at(header.cache))
        return false;
    memcpy(&carried, &header.carried, sizeof carried);

    struct memory_piece pieces[PIECES];
    list_pieces(pieces);
    offset += header_size();
    for (struct memory_piece *piece = pieces; piece < pieces + PIECES; offset += piece++->size)
        take_piece(*piece, session_fd, offset);
    code_cache_flush();
    code_map_start_warm();
    code_taken = code_cache_code_size();
    return true;
}

static bool is_worth_saving(void) {
    return process->may_offer && !names_data() &&
           code_cache_code_size() > code_taken + code_taken / 4 && heap_piece().start &&
           code_map_can_be_carried() && !recycle_is_wanted();
}

static bool save(const struct memory_piece pieces[PIECES], uint64_t block, size_t size) {
    char *saved = channel_try_to_map(NULL, block, 0, size);
    if (is_error((long)saved))
        return false;
    SYS(madvise, saved, size, ADVICE_POPULATE_WRITE);
    struct saved_image *header = (struct saved_image *)saved;
    header->cache = code_cache_place();
    header->stack_limit = engine.stack_limit;
    header->is_instrumenting = engine.is_instrumenting;
    memcpy(&header->carried, &carried, sizeof carried);
    char *next = saved + header_size();
    for (const struct memory_piece *piece = pieces; piece < pieces + PIECES; next += piece++->size)
        memcpy(next, piece->start, piece->size);
    pages_unmap(saved, size);
    return true;
}

void warm_start_offer(void) {
    if (!is_worth_saving())
        return;
    process->may_offer = false;
    struct memory_piece pieces[PIECES];
    list_pieces(pieces);
    size_t size = header_size();
    for (const struct memory_piece *piece = pieces; piece < pieces + PIECES; piece++)
        size += piece->size;
    struct record_offer *offer = channel_begin(RECORD_OFFER, sizeof *offer);
    offer->size = size;
    if (!channel_request() || !process->reply.block || !save(pieces, process->reply.block, size))
        return;
    channel_begin(RECORD_SAVED, sizeof(struct record));
    channel_commit();
}
