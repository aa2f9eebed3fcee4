/* Split DWARF where libdw does not find it: in a .dwp package, in the object file (clang's
 * -gsplit-dwarf=single), or in a .dwo file that has moved. */
#pragma once

#include "symbols/dwarf/debug_sections.h"

/* The package of a binary, opened once. All zero is a package not yet looked for. */
struct split_package {
    bool was_sought;
    struct binary *file;
    struct debug_sections *sections;
};

/* One unit, as a file of its own to libdw. */
struct split_unit {
    Dwarf_Die top;
    /* libdw does not know the skeleton, so it leaves this out of the ranges that count from it. */
    uint64_t base_address;

    Dwarf *dwarf;
    Elf *elf;
    struct split_image *image;
    struct split_package own_file;
};

/* The name of the file in which the compiler left a skeleton's unit; never NULL. */
const char *split_unit_file_name(Dwarf_Die *skeleton);

/* Finds the unit that a skeleton in the DWARF `d` of `b` stands for. After a failure there is
 * nothing to close. */
bool split_unit_open(struct split_unit *unit, struct split_package *package, struct binary *b,
                     const struct debug_sections *d, Dwarf_Die *skeleton);
/* Both accept all zero. */
void split_unit_close(struct split_unit *unit);
void split_package_close(struct split_package *package);
