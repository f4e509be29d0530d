/* The processes that another descends from, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct ancestor {
    pid_t pid, parent;
    char name[16];
    uint64_t started_ns; /* in CLOCK_BOOTTIME, rounded down to a tick */
};

/* Moves on to the parent, if there is one. Start from {.parent = PID} to see PID first. */
bool ancestor_next(struct ancestor *ancestor);
