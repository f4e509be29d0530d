/* Learns which programs and libraries a command runs, to say afterwards if one of them could have
 * made prctl calls that nobody heard. */
#pragma once

#include "run/target/run.h"

struct exec_watch;

/* For a command that is still held. The other calls accept NULL. */
struct exec_watch *exec_watch_open(struct run *run);
void exec_watch_close(struct exec_watch *watch);

/* True if it has watched, and met no such program. */
bool exec_watch_explain(struct exec_watch *watch, struct notes *notes);
