/* Carries records from the drain to the worker, in batches. It takes no lock, so the drain never
 * waits for a worker that the scheduler has put aside. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "support/bytes.h"

enum { BATCH_SIZE = 256 << 10 };

struct batch {
    struct batch *next;   /* once it is received: the one after it, if that came with it */
    struct bytes records; /* has room for BATCH_SIZE bytes, and a record more */
    bool is_last;
};

struct queue {
    _Atomic(struct batch *) full, spare; /* the newest first */
    atomic_size_t backlog;               /* batches that were sent and are not yet done with */
    sem_t sent;
    _Atomic uint64_t sent_until_ns;         /* the sender has no record left from before it */
    struct batch *sender_spares, *received; /* each for one side alone */
};

void queue_init(struct queue *queue);
void queue_free(struct queue *queue);

/* For the one thread that sends. */
struct batch *queue_empty_batch(struct queue *queue);
void queue_send(struct queue *queue, struct batch *batch);

/* For the one that receives. Waits, and gives NULL at the deadline, in clock_now_ns(). */
struct batch *queue_receive(struct queue *queue, uint64_t deadline_ns);
void queue_done_with(struct queue *queue, struct batch *batch);

/* A time up to which it has done with every record; 0 while there is a backlog. */
uint64_t queue_complete_until(const struct queue *queue);

/* Any thread may have queue_receive() return early. */
void queue_wake(struct queue *queue);
