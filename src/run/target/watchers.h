/* The descriptors that a run serves while it waits. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct watcher {
    bool (*ready)(void *context); /* returns false to hear no more */
    void *context;
};

struct watchers {
    VEC(struct pollfd) polled;
    VEC(struct watcher) list;
};

void watchers_add(struct watchers *watchers, int fd, struct watcher watcher);

/* Waits for one to be ready, or until `until_ns`, and serves all that are. */
void watchers_serve(struct watchers *watchers, uint64_t until_ns);

void watchers_free(struct watchers *watchers);
