/* Direct calls, found in machine code without following it. A match may be part of another
 * instruction, so trust only one whose target is the start of a function. */
#pragma once

#include "symbols/binary.h"

struct call_site {
    uint64_t address, return_address, target;
};

/* The machines whose calls can be found, for messages. */
#define CALL_SITE_MACHINES "x86-64, x86 and AArch64"

bool call_sites_are_known(const struct binary *b);

/* Finds the first call that begins in [start, end). On AArch64 a plain branch counts too. */
bool call_site_find(const struct binary *b, uint64_t start, uint64_t end, struct call_site *site);

/* True only where the code before `address` can be read, and may be a call. */
bool call_site_may_return_to(const struct binary *b, uint64_t address);
/* True only where it is certain that no call instruction ends at `address`. */
bool call_site_cannot_return_to(const struct binary *b, uint64_t address);
