/* Starts one child after another without a fork for each. A child that borrowed tacho's memory
 * until its exec would have all of that counted in its peak. So it borrows that of the spawner, a
 * process that is forked once and touches almost nothing. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct spawner;

/* Its process is forked at the first spawn, and children inherit what tacho had then. */
struct spawner *spawner_new(void);
void spawner_free(struct spawner *spawner);

/* Memory that tacho shares with the next child. The `kept` bytes are as the last one left them, or
 * zero. The copies last until the next beginning. */
void *spawner_begin(struct spawner *spawner, size_t kept);
char **spawner_copy_words(struct spawner *spawner, char *const *words);

/* Has `body` run in a child of tacho's that shares its descriptor table. Until it calls exec, only
 * a wait with __WALL sees it, and no other can be spawned. Returns its id or a negative errno. */
pid_t spawner_spawn(struct spawner *spawner, int (*body)(void *), void *argument, int *pidfd);

/* For the child to call: only then does spawner_spawn() return. */
void spawner_tell_ready(struct spawner *spawner);
