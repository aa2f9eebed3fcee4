/* libiberty's demanglers. Debian has the header in a folder, and Red Hat does not.
 * Its xmalloc() and friends clash with base/alloc.h. */
#pragma once

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#ifndef DMGL_NO_RECURSE_LIMIT /* there was no limit before binutils 2.32 */
#define DMGL_NO_RECURSE_LIMIT 0
#endif
