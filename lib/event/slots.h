/* Intel's slots counter and the top-down metric events that are read through it. They are told by
 * their encoding, however they were spelled. */
#pragma once

#include "event/event.h"

enum { SLOTS_CONFIG = 0x400 };

enum slots_role { ROLE_NONE, ROLE_SLOTS, ROLE_METRIC };

enum slots_role slots_role_of(const struct encoding *encoding);

/* Whether such an event carries bits, such as cmask, for which the kernel would refuse it. */
bool slots_is_filtered(const struct encoding *encoding);
