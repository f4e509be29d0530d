/* /proc gives a blocked thread's stack pointer and program counter, but no frame pointer. The walk
 * finds it where some callee has saved it, and otherwise needs this. */
#pragma once

#include "unwind/walk.h"

/* Goes on with a walk that is stuck for want of the frame pointer. Leaves it so if that fails. */
enum stack_end walk_past_lost_frame(struct walk *walk, enum stack_end stuck);
