/* Tools that arcprof is not, such as Memcheck, are left to Valgrind itself. */
#pragma once

/* Becomes the next `valgrind` on PATH, with these arguments. Returns if there is none. */
void hand_over_to_valgrind(int argc, char **argv);
