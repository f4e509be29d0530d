/* Databases and other large programs copy their code to huge pages, which they map in its place.
 * The kernel then calls it anonymous, like generated code, but it is still the file's. */
#pragma once

#include "symbol/space.h"

/* Whether a new mapping only gives other pages to a file's code, which is mapped from `start` to
 * `end`. A library may have been unloaded without a record; the program itself cannot be. */
bool moves_text(const struct new_mapping *mapping, uint64_t start, uint64_t end, bool is_program);

/* Whether a mapping with this path may hold such a copy. */
bool may_hold_moved_text(const char *path);

/* For a mapping that a running process was found with: makes it one of the file that `neighbour`
 * maps, if that is where the file's code belongs. */
bool restore_moved_text(struct new_mapping *mapping, const struct new_mapping *neighbour);
