/* Before Linux 6.6, a generic event cannot name one of several Arm PMUs. Its own code can. */
#pragma once

#include "event/event.h"

/* Turns such an event into the architected one that the driver would have chosen. False, with
 * nothing changed, for any other event, or if the PMU does not list it. */
bool arm_generic_to_raw(struct encoding *encoding);
