/* Which datum lies at an address. Translated code looks it up at each access, without a branch:
 *
 *     page = pages[address / MAP_PAGE];  id = cells[page.first + address % MAP_PAGE * page.scale /
 * 8]
 *
 * The scale is 8 where each byte has a cell, and 1 where each word has. It is 0 where a page is all
 * one datum's, and `first` is then the id, since the first cells hold their own numbers. So a large
 * array costs 8 bytes a page.
 *
 * Reading takes no lock. Changes take one of their own, and suit a helper. */
#pragma once

#include "engine/arch/arch.h"
#include "engine/runtime/base/runtime.h"
#include "protocol/data.h"

enum { MAP_PAGE_BITS = 12, MAP_PAGE = 1 << MAP_PAGE_BITS, MAP_ADDRESS_BITS = ARCH_ADDRESS_BITS };
enum map_scale { SCALE_PAGE = 0, SCALE_WORD = 1, SCALE_BYTE = 8 };

struct map_page {
    _Alignas(8) uint32_t first;
    uint32_t scale;
};

struct address_map {
    _Atomic struct map_page *pages;
    uint32_t *cells; /* their top bit is no part of the id */
};

extern struct address_map address_map;

void address_map_create(void);
/* A page that has no cells yet gets them at `scale`, and the range is widened to whole cells. */
void address_map_set(uint64_t start, uint64_t end, uint32_t id, enum map_scale scale);
/* The same for one of several blocks of an id, which may touch: it also notes where this starts. */
void address_map_set_block(uint64_t start, uint64_t end, uint32_t id);

/* Takes `id` from a range, where no other has been set since. */
void address_map_clear(uint64_t start, uint64_t end, uint32_t id);

uint32_t address_map_get(uint64_t address);
/* How many bytes from `address` on are sure to have the same id; at least 1. */
uint64_t address_map_span(uint64_t address);
/* Where the datum or the block at `address` starts. Takes time for each page of the way. */
uint64_t address_map_start(uint64_t address);
