/* Sorting that gives the same order with every C library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int id_comparer(const void *context, uint32_t left, uint32_t right);

/* A top-down merge sort: ids that compare equal keep their order. */
void sort_ids(uint32_t *ids, size_t count, id_comparer *compare, const void *context);
/* The ids 0 to count - 1 in sorted order, to be freed by the caller. */
uint32_t *sort_range(size_t count, id_comparer *compare, const void *context);
