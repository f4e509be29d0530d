/* Threads that stand by to share one thread's work, where that comes too often for parallel_for()
 * to start them each time. They start when first needed, with their caller's priority. */
#pragma once

#include <stddef.h>

struct crew;

/* `size` counts the caller, so a crew of 1 has no thread. The name must outlast it. */
struct crew *crew_new(size_t size, const char *name);
void crew_free(struct crew *crew);

/* Calls `job` once for each index below `count`, and returns when all are done. The caller takes
 * part, and never waits for a thread that has not begun a job. */
void crew_run(struct crew *crew, size_t count, void (*job)(void *context, size_t index),
              void *context);
