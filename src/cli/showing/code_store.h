/* The machine code of a profile's objects, read from their files if those are the builds that ran.
 */
#pragma once

#include "views/subject.h"

/* Files are opened on first use. `s` must outlive the store. */
struct machine_code code_store_open(struct subject *s, bool is_intel);
void code_store_close(struct machine_code *code);
