/* From the kernel's records to address spaces. Recording and reporting must see the same binaries,
 * so both come through here. */
#pragma once

#include "symbol/space.h"

/* Takes any record, and acts on mappings, names, forks, exits and the kernel's new symbols.
 * False if it is damaged. */
bool spaces_follow(struct spaces *spaces, const void *record);
