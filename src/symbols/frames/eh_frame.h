/* The runs of code that .eh_frame describes, which tell functions apart where symbols do not. */
#pragma once

#include "symbols/binary.h"

/* `begins_mid_frame` marks code whose first instruction already has a stack frame, as a part split
 * off another function does. */
typedef void frame_visitor(void *context, uint64_t start, uint64_t end, bool begins_mid_frame);

/* Stops quietly at damage. */
void eh_frame_walk(const struct binary *b, frame_visitor *visit, void *context);
