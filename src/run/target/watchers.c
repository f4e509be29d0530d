#include "run/target/watchers.h"

#include "base/clock.h"
#include "support/memory.h"

void watchers_add(struct watchers *watchers, int fd, struct watcher watcher)
{
    VEC_PUSH(&watchers->polled, {.fd = fd, .events = POLLIN});
    VEC_PUSH(&watchers->list, watcher);
}

void watchers_serve(struct watchers *watchers, uint64_t until_ns)
{
    /* The kernel lets a long timeout run up to 0.5% over. Waking early and again is on time. */
    uint64_t now = clock_now_ns(), wait_ns = until_ns > now ? until_ns - now : 0;
    struct timespec timeout = timespec_from_ns(wait_ns - (wait_ns > NS_PER_MS ? wait_ns / 128 : 0));
    if (ppoll(watchers->polled.at, watchers->polled.len, &timeout, NULL) <= 0)
        return;
    for (size_t i = 0; i < watchers->list.len; i++) {
        short events = watchers->polled.at[i].revents;
        struct watcher watcher = watchers->list.at[i];
        if (events && !(events & POLLIN && watcher.ready(watcher.context)))
            watchers->polled.at[i].fd = -1;
    }
}

void watchers_free(struct watchers *watchers)
{
    VEC_FREE(&watchers->polled);
    VEC_FREE(&watchers->list);
}
