/* On a hybrid CPU an event is recorded once for each type of core, under that type's PMU. */
#pragma once

#include <stdbool.h>

/* Whether the name is that of one type's event, such as cpu_atom/cycles/u. */
bool names_a_core_type(const char *event);

/* Whether they differ in nothing but the type of core. */
bool differ_in_core_type(const char *event, const char *other);

/* What one types to get it on every type: cycles:u. The caller frees it. */
char *name_on_all_core_types(const char *event);
