/* What tacho changes about its own process in order to measure, and the command must not see. */
#pragma once

#include <signal.h>

#define SNAPSHOT_SIGNAL SIGUSR2

/* Those that end a run, and that one. */
sigset_t process_state_taken_signals(void);

/* First of all: it is never to kill tacho, however early it comes. */
void process_state_hold_snapshot_signal(void);

/* Blocks the taken signals and raises the descriptor limit, for good. Returns a signalfd
 * for those signals, or a negative errno. */
int process_state_take_over(void);

/* Puts it all back, in a child. Async-signal-safe. */
void process_state_restore(void);

/* For descriptors that are opened for each of the target's threads: closes one that is among the
 * last few that the limit allows, and gives -EMFILE. Those stay free for reading /proc. */
int descriptor_or_reserve(int fd);

/* Once a run is over: from now on Ctrl-C ends tacho at once. */
void process_state_allow_ending(void);
