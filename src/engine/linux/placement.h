/* Where the program and its libraries go, if the choice is the kernel's. In the low 2 GiB,
 * translated code reaches their data, pushes their return addresses and compares their functions'
 * addresses with one instruction each. So they are asked into the room under the code cache, while
 * it lasts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `random` moves them all about. */
void placement_start(uint64_t random);
/* A program at a fixed address has its break in the low 2 GiB, and may rely on that, but must also
 * be able to move it far beyond. So the room and the code cache move down, and it starts above. */
void placement_make_way_for_break(uint64_t program_end);
uint64_t placement_first_break(uint64_t program_end);
/* The address to suggest for the whole of an ELF file, or 0. */
uint64_t placement_suggest(int fd, uint64_t size, uint64_t alignment);
/* For a library whose segments are aligned to more than a page, as is usual on AArch64, the GNU
 * loader first reserves anonymous memory. That is for the file which it has opened last. */
void placement_note_loader(uint64_t start, uint64_t end);
void placement_note_opened(uint64_t pc, int fd);
/* For such a reservation by the code at `pc`; -1 unless that is the loader's. */
int placement_file_to_come(uint64_t pc);
/* Follows the mapping that was suggested for, and any unmapping. */
void placement_note_mapped(uint64_t start, uint64_t size);
void placement_note_unmapped(uint64_t start, uint64_t end);
/* Whether a program that claims these addresses must take them for free, and so does not know that
 * it lies there itself. */
bool placement_is_in_the_way(uint64_t start, uint64_t end);
