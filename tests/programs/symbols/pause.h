// An instruction that is easy to find, and that Rust's spin_loop() also has.
#pragma once

#ifdef __aarch64__
#define PAUSE "isb"
#else
#define PAUSE "pause"
#endif
