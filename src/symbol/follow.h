/* From the kernel's records to address spaces. Recording and reporting must see the same binaries,
 * so both come through here. */
#pragma once

#include "symbol/space.h"

/* Takes any record, and acts on mappings, names, forks, exits and the kernel's new symbols.
 * False if it is damaged. */
bool spaces_follow(struct spaces *spaces, const void *record);

/* Whether following it may give a process other mappings, and which process that is. */
bool record_changes_space(const void *record, uint32_t *pid);
