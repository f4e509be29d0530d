#include "record/queue.h"

#include "base/clock.h"
#include "perfdata/format.h"

void queue_init(struct queue *queue)
{
    memset(queue, 0, sizeof *queue);
    sem_init(&queue->sent, 0, 0);
}

static void free_batches(struct batch *batch)
{
    while (batch) {
        struct batch *next = batch->next;
        VEC_FREE(&batch->records);
        free(batch);
        batch = next;
    }
}

void queue_free(struct queue *queue)
{
    free_batches(queue->full);
    free_batches(queue->spare);
    free_batches(queue->sender_spares);
    free_batches(queue->received);
    sem_destroy(&queue->sent);
}

/* The other side only ever takes the whole list, so nothing can change under a push unseen. */
static void push(_Atomic(struct batch *) *list, struct batch *batch)
{
    batch->next = atomic_load(list);
    while (!atomic_compare_exchange_weak(list, &batch->next, batch))
        continue;
}

struct batch *queue_empty_batch(struct queue *queue)
{
    if (!queue->sender_spares)
        queue->sender_spares = atomic_exchange(&queue->spare, NULL);
    struct batch *batch = queue->sender_spares;
    if (batch) {
        queue->sender_spares = batch->next;
        batch->records.len = 0;
        return batch;
    }
    batch = NEW(struct batch);
    VEC_RESERVE(&batch->records, BATCH_SIZE + RECORD_SIZE_MAX);
    return batch;
}

void queue_send(struct queue *queue, struct batch *batch)
{
    queue->backlog++;
    push(&queue->full, batch);
    sem_post(&queue->sent);
}

static struct batch *reversed(struct batch *batch)
{
    struct batch *first = NULL;
    while (batch) {
        struct batch *next = batch->next;
        batch->next = first;
        first = batch;
        batch = next;
    }
    return first;
}

struct batch *queue_receive(struct queue *queue, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_from_ns(deadline_ns);
    if (sem_clockwait(&queue->sent, CLOCK_MONOTONIC, &deadline) < 0)
        return NULL;
    if (!queue->received)
        queue->received = reversed(atomic_exchange(&queue->full, NULL));
    struct batch *batch = queue->received;
    if (batch)
        queue->received = batch->next;
    return batch;
}

void queue_done_with(struct queue *queue, struct batch *batch)
{
    push(&queue->spare, batch);
    queue->backlog--;
}

uint64_t queue_complete_until(const struct queue *queue)
{
    uint64_t until_ns = queue->sent_until_ns;
    return queue->backlog ? 0 : until_ns;
}

void queue_wake(struct queue *queue)
{
    sem_post(&queue->sent);
}
