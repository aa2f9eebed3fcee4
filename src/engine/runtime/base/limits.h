/* The limits on a process's addresses and data (ulimit -v and -d). The engine's reserves are larger
 * than many such limits. So where the program sets one, the kernel gets a soft limit that is higher
 * by the engine's share, and the program sees its own. */
#pragma once

#include "engine/runtime/engine.h"

/* By LIMIT_ADDRESSES and LIMIT_DATA: the kernel's numbers. */
extern const int limit_resources[KEPT_LIMITS];

/* Comes before the engine maps memory, and after it unmaps some. With `is_new` false, so many bytes
 * that it has mapped have become shared, and so are no data. Safe in a signal handler. */
void limits_note_own(int64_t bytes, bool is_new);
/* Gives the kernel the soft limits that follow from engine.settings. */
void limits_follow(void);
/* The lowest limit that the engine itself is subject to; UINT64_MAX if there is none. */
uint64_t limits_on_addresses(void);
/* Before a program runs without the engine. A hard limit cannot be taken back. */
void limits_hand_over(const struct process_settings *settings, bool with_hard);
