#include "symbol/jit_watch.h"

#include <pthread.h>

#include "base/clock.h"
#include "support/memory.h"
#include "symbol/jit.h"

struct jit_watch {
    pthread_mutex_t round; /* for `followed`; taken before a binary's lock */
    VEC(struct binary *) followed;

    pthread_mutex_t lock; /* for the rest; may be taken while a binary's is held */
    pthread_cond_t changed;
    VEC(struct binary *) added;
    pthread_t thread;
    bool has_thread, must_stop;
};

struct jit_watch *jit_watch_new(void)
{
    struct jit_watch *watch = NEW(struct jit_watch);
    pthread_mutex_init(&watch->round, NULL);
    pthread_mutex_init(&watch->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&watch->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return watch;
}

/* Returns when the next round is due. */
static uint64_t make_round(struct jit_watch *watch, bool at_once)
{
    pthread_mutex_lock(&watch->round);
    pthread_mutex_lock(&watch->lock);
    VEC_EACH(binary, &watch->added)
        VEC_PUSH(&watch->followed, *binary);
    watch->added.len = 0;
    pthread_mutex_unlock(&watch->lock);

    uint64_t earliest = clock_now_ns() + NS_PER_S;
    size_t kept = 0;
    VEC_EACH(binary, &watch->followed) {
        uint64_t due = jit_look(*binary, at_once);
        if (!due)
            continue;
        earliest = MIN(earliest, due);
        watch->followed.at[kept++] = *binary;
    }
    watch->followed.len = kept;
    pthread_mutex_unlock(&watch->round);
    return earliest;
}

static void *watch_main(void *context)
{
    struct jit_watch *watch = context;
    for (bool must_stop = false; !must_stop;) {
        struct timespec due = timespec_from_ns(make_round(watch, false));
        pthread_mutex_lock(&watch->lock);
        if (!watch->must_stop && !watch->added.len)
            pthread_cond_timedwait(&watch->changed, &watch->lock, &due);
        must_stop = watch->must_stop;
        pthread_mutex_unlock(&watch->lock);
    }
    return NULL;
}

/* Without a thread, the files are still read as their processes' samples come. */
void jit_watch_add(struct jit_watch *watch, struct binary *binary)
{
    pthread_mutex_lock(&watch->lock);
    VEC_PUSH(&watch->added, binary);
    if (!watch->has_thread && pthread_create(&watch->thread, NULL, watch_main, watch) == 0) {
        pthread_setname_np(watch->thread, "tacho-jit");
        watch->has_thread = true;
    }
    pthread_cond_signal(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
}

void jit_watch_look(struct jit_watch *watch)
{
    make_round(watch, true);
}

void jit_watch_free(struct jit_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    watch->must_stop = true;
    pthread_cond_signal(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
    if (watch->has_thread)
        pthread_join(watch->thread, NULL);
    pthread_cond_destroy(&watch->changed);
    pthread_mutex_destroy(&watch->lock);
    pthread_mutex_destroy(&watch->round);
    VEC_FREE(&watch->followed);
    VEC_FREE(&watch->added);
    free(watch);
}
