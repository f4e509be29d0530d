/* Trace mode, on the program's side: edges go into chunks of the shared memory. */
#pragma once

#include "region/thread.h"

/* Each takes the innermost frame, which thread->depth still includes. */
void trace_begin(struct region_thread *thread, struct region_frame *frame);
void trace_end(struct region_thread *thread, const struct region_frame *frame);

/* Gives up the thread's chunk. */
void trace_stop(struct region_thread *thread);
