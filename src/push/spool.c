#include "push/spool.h"

#include <pthread.h>

#include "base/clock.h"

#define PAUSE_MIN_NS (250 * NS_PER_MS)
#define PAUSE_MAX_NS (15 * NS_PER_S)

/* After so many, a window that the server stumbles over goes behind the others. */
enum { TRIES_IN_TURN = 4 };

struct spooled {
    struct uploads uploads;
    size_t size, answered;
    unsigned tries;
    struct reply refusal; /* of any of its uploads */
};

struct spool {
    struct server *server;
    uint64_t size_limit;
    spool_listener *listener;
    void *context;
    pthread_t sender;

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t changed;
    VEC(struct spooled) waiting;
    uint64_t size; /* of those, and of the one that is being sent */
    uint64_t pause_ns, due_ns;
    uint64_t unwelcome_until_ns; /* as the server has asked */
    bool is_draining;
};

static struct spooled take_first(struct spool *spool)
{
    struct spooled first = spool->waiting.at[0];
    memmove(spool->waiting.at, spool->waiting.at + 1, --spool->waiting.len * sizeof first);
    return first;
}

static void put_first(struct spool *spool, struct spooled window)
{
    VEC_PUSH(&spool->waiting, window);
    memmove(spool->waiting.at + 1, spool->waiting.at, (spool->waiting.len - 1) * sizeof window);
    spool->waiting.at[0] = window;
}

static void discard(struct spool *spool, struct spooled window)
{
    spool->size -= window.size;
    uploads_free(&window.uploads);
}

/* Sends what is left of a window, up to a failure that may pass. */
static struct reply send_window(struct server *server, struct spooled *window)
{
    for (; window->answered < window->uploads.list.len; window->answered++) {
        struct reply reply = server_post(server, &window->uploads.list.at[window->answered]);
        if (reply.kind == REPLY_REFUSED)
            window->refusal = reply;
        else if (reply.kind != REPLY_ACCEPTED)
            return reply;
    }
    return window->refusal;
}

/* Pauses are uneven, so that a fleet does not come back all at once. */
static void put_off(struct spool *spool, struct spooled window, const struct reply *reply)
{
    uint64_t now = clock_now_ns();
    spool->pause_ns = spool->is_draining
                          ? PAUSE_MIN_NS
                          : MIN(MAX(2 * spool->pause_ns, PAUSE_MIN_NS), PAUSE_MAX_NS);
    spool->due_ns = now + spool->pause_ns - hash_u64(now) % (spool->pause_ns / 2);
    spool->unwelcome_until_ns = now + reply->retry_after_ns;
    if (reply->kind == REPLY_NOT_THIS && ++window.tries >= TRIES_IN_TURN)
        VEC_PUSH(&spool->waiting, window);
    else
        put_first(spool, window);
}

/* Lets go of the lock meanwhile. */
static void send_first(struct spool *spool)
{
    struct spooled window = take_first(spool);
    pthread_mutex_unlock(&spool->lock);
    struct reply reply = send_window(spool->server, &window);
    enum spool_news news = reply.kind == REPLY_ACCEPTED  ? SPOOL_PUSHED
                           : reply.kind == REPLY_REFUSED ? SPOOL_REFUSED
                                                         : SPOOL_DELAYED;
    spool->listener(spool->context, news, news == SPOOL_PUSHED ? NULL : reply.text);
    pthread_mutex_lock(&spool->lock);
    if (news == SPOOL_DELAYED) {
        put_off(spool, window, &reply);
    } else {
        discard(spool, window);
        spool->pause_ns = 0;
    }
}

static void *send_all(void *shared)
{
    struct spool *spool = shared;
    pthread_mutex_lock(&spool->lock);
    while (spool->waiting.len || !spool->is_draining) {
        uint64_t due_ns = MAX(spool->due_ns, spool->unwelcome_until_ns);
        struct timespec due = timespec_from_ns(due_ns);
        if (!spool->waiting.len)
            pthread_cond_wait(&spool->changed, &spool->lock);
        else if (clock_now_ns() < due_ns)
            pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &due);
        else
            send_first(spool);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

struct spool *spool_new(struct server *server, uint64_t size_limit, spool_listener *listener,
                        void *context)
{
    struct spool *spool = NEW(struct spool);
    *spool = (struct spool){server,
                            size_limit,
                            listener,
                            context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&spool->sender, NULL, send_all, spool) == 0)
        return spool;
    free(spool);
    return NULL;
}

/* A new window is a reason to try again, so none is later than one window after an outage. */
void spool_add(struct spool *spool, struct uploads *uploads)
{
    struct spooled window = {.uploads = *uploads};
    *uploads = (struct uploads){0};
    VEC_EACH(upload, &window.uploads.list)
        window.size += upload->pprof.len + strlen(upload->series);
    size_t dropped = 0;
    pthread_mutex_lock(&spool->lock);
    for (spool->size += window.size; spool->size > spool->size_limit && spool->waiting.len;
         dropped++)
        discard(spool, take_first(spool));
    VEC_PUSH(&spool->waiting, window);
    spool->due_ns = 0;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    while (dropped--)
        spool->listener(spool->context, SPOOL_OVERFLOWED, NULL);
}

void spool_drain(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->is_draining = true;
    spool->due_ns = 0;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    pthread_join(spool->sender, NULL);
    VEC_FREE(&spool->waiting);
    free(spool);
}
