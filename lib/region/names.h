/* Region names, numbered once for all the processes of a run. */
#pragma once

#include "region/memory.h"

#define NO_REGION UINT32_MAX

/* The number of a name, new if need be. NO_REGION, with a loss counted, if it passes a limit. */
uint32_t name_register(const struct region_memory *memory, const char *name);

/* The same for a name among the `known_count` regions whose `known` entry is not 0; otherwise
 * NO_REGION. It looks at no other name, so it touches no page that is new to the caller. */
uint32_t name_find(const struct region_memory *memory, const char *name, const uint32_t *known,
                   uint32_t known_count);

/* For the reporter: safe on any bytes. */
void name_copy(const struct region_memory *memory, uint32_t region, char name[REGION_NAME_MAX + 1]);

/* Of at most so many bytes. */
uint32_t name_hash(const char *name, size_t most);
