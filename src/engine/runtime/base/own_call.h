/* For C and assembly: see OWN_CALL_MARK in runtime.h. No address or size has this high half. */
#pragma once

#define OWN_CALL_HALF 0x61726370
