/* The system calls that an attached target is blocked in, as /proc shows them. No tracepoint tells
 * of one that lasts through the whole trace. */
#pragma once

#include "run/target/options.h"
#include "syscall/calls.h"

/* For when the events are on, and before the first sample is followed. */
void syscalls_look_under_way(struct syscalls *syscalls, const struct target_options *target);
