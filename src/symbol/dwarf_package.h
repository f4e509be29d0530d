/* A .dwp file, which holds the split units that were in a binary's .dwo files. */
#pragma once

#include "symbol/elf_file.h"

struct dwarf_package;

/* Takes over `file`. `skeletons` has the rest of the debug information, and must outlast it. */
struct dwarf_package *dwarf_package_new(struct elf_file *file, const struct elf_file *skeletons);
void dwarf_package_free(struct dwarf_package *package);

/* The unit that a skeleton stands for, which lives as long as the package. libdw knows of no link
 * between the two: its ranges lack the skeleton's base address. */
bool dwarf_package_unit(struct dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *unit);
