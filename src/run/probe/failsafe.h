/* Should the tracer itself be killed, a trap's SIGSTOP may be on its way with nobody left to hold
 * it back. So the kernel is set to send SIGCONT as it closes the tracer's descriptors. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zero is not armed. */
struct failsafe {
    bool armed;
    int pipe[2];
};

int failsafe_arm(struct failsafe *failsafe, pid_t pid);
void failsafe_disarm(struct failsafe *failsafe);
