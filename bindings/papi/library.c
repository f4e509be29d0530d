/* Starting and ending. Nothing is looked at until it is asked for, so starting costs nothing. */
#include "library.h"

#include <pthread.h>

#include "components.h"
#include "errors.h"
#include "event_set.h"
#include "high_level.h"
#include "rates.h"
#include "threads.h"

int library_level;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void library_lock(void)
{
    pthread_mutex_lock(&lock);
}

void library_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child shares its parent's counters, and must neither read nor stop them. */
static void start_afresh_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    threads_after_fork();
    sets_after_fork();
    high_level_after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(library_lock, library_unlock, start_afresh_in_child);
}

int PAPI_library_init(int version)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if ((version & 0xffff0000) != PAPI_VER_CURRENT)
        return fail_because(PAPI_EINVAL, "the program was built for PAPI %d.%d, and this for %d.%d",
                            PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version),
                            PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
    pthread_once(&once, watch_forks);
    library_lock();
    library_level |= PAPI_LOW_LEVEL_INITED;
    int result = PAPI_register_thread();
    library_unlock();
    return result ?: VERSION_BUILT_FOR;
}

int PAPI_is_initialized(void)
{
    return library_level;
}

void PAPI_shutdown(void)
{
    rates_end();
    library_lock();
    sets_destroy_all();
    threads_forget_all();
    components_reset();
    library_level = PAPI_NOT_INITED;
    library_unlock();
}
