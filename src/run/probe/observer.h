/* Whoever counts what the probes see: threads as they come and go, and the calls of functions. It
 * does so in the deputy's copy of itself, and what that packs at the end, tacho's copy unpacks. */
#pragma once

#include "run/probe/calls.h"
#include "support/bytes.h"

struct counted_thread;

struct probe_observer {
    const char *const *functions; /* whose calls it wants */
    size_t function_count;

    void (*gate_moved)(struct probe_observer *observer, bool open);
    struct counted_thread *(*thread_begins)(struct probe_observer *observer, pid_t tid);
    void (*thread_ends)(struct counted_thread *thread);

    /* A trap has stopped the thread. Whatever calls begin or end there follow. */
    void (*thread_stopped)(struct counted_thread *thread);
    void (*call)(struct counted_thread *thread, size_t function, enum call_event event,
                 bool by_uprobe);

    /* The function may have been called where no probe was. */
    void (*went_unwatched)(struct probe_observer *observer, size_t function);

    void (*pack)(const struct probe_observer *observer, struct bytes *out);
    void (*unpack)(struct probe_observer *observer, struct cursor *in);
};
