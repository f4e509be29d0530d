/* The thread that empties the rings into the queue, in order of time. It waits for nothing
 * but its helpers, which read and copy for it on a big machine.
 * As the queue fills, it gives up stack depth, then samples, and only then tracking records. */
#pragma once

#include "record/open_calls.h"
#include "record/queue.h"
#include "record/sampler.h"

struct drain_losses {
    uint64_t in_kernel[RING_KINDS]; /* records that found their ring full */
    uint64_t in_queue[RING_KINDS];  /* or the queue */
    uint64_t in_hardware;           /* samples that the CPU took, and the kernel could not use */
    uint64_t cut_stacks;
    bool rings_had_room; /* then the kernel had a reason of its own for in_kernel */
};

struct drain;

/* `channel` gives region edges, and may be NULL. `open_calls` is the drain's until it ends. */
int drain_start(struct drain **out, struct sampler *sampler, struct channel *channel,
                struct open_calls *open_calls, struct queue *queue, struct tacho_error *error);

/* Once the events are off: sends what is left as the last batch, and frees the drain. */
struct drain_losses drain_finish(struct drain *drain);
