/* Windows that wait for the server, in bounded memory, and the thread that sends them in order. */
#pragma once

#include "push/uploads.h"

enum spool_news {
    SPOOL_PUSHED,     /* a window, whole */
    SPOOL_REFUSED,    /* a window, or a part of it, for good */
    SPOOL_OVERFLOWED, /* a window has made room for a later one */
    SPOOL_DELAYED,    /* a request has failed, and will be made again */
};

/* Called from either thread. `cause` is the reply, or NULL for an overflow or a success. */
typedef void spool_listener(void *context, enum spool_news news, const char *cause);

struct spool;

/* NULL if its thread cannot be started. */
struct spool *spool_new(struct server *server, uint64_t size_limit, spool_listener *listener,
                        void *context);

/* Takes them over, and never waits for the server. The latest window always has room. */
void spool_add(struct spool *spool, struct uploads *uploads);

/* Tries more often from now on, waits for as long as anything is left, and frees the spool. */
void spool_drain(struct spool *spool);
