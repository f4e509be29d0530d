#include "threads.h"

#include <pthread.h>
#include <unistd.h>

#include "errors.h"
#include "event_set.h"

struct thread {
    struct thread *next;
    PAPI_thread_id_t id;
    void *data[PAPI_NUM_TLS];
};

THREAD_LOCAL uint64_t this_thread;

static struct thread *threads;
static unsigned long (*id_function)(void);
static pthread_mutex_t user_locks[PAPI_NUM_LOCK];

/* Spares a search. It is good until the next shutdown. */
static THREAD_LOCAL struct thread *own;
static THREAD_LOCAL uint64_t own_era;
static uint64_t era = 1;

uint64_t thread_identify(void)
{
    static uint64_t identities;
    if (!this_thread)
        this_thread = __atomic_add_fetch(&identities, 1, __ATOMIC_RELAXED);
    return this_thread;
}

static struct thread *own_thread(void)
{
    return own_era == era ? own : NULL;
}

static PAPI_thread_id_t own_id(void)
{
    return id_function ? id_function() : (PAPI_thread_id_t)getpid();
}

/* All but one, which may be NULL. */
static void forget_others(struct thread *kept)
{
    for (struct thread *thread = threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread != kept)
            free(thread);
    }
    threads = kept;
    if (kept)
        kept->next = NULL;
}

void threads_after_fork(void)
{
    this_thread = 0;
    forget_others(own_thread());
}

void threads_forget_all(void)
{
    forget_others(NULL);
    id_function = NULL;
    era++;
}

int PAPI_thread_init(unsigned long (*id_fn)(void))
{
    if (!library_level)
        return fail(PAPI_ENOINIT);
    library_lock();
    if (!(library_level & PAPI_THREAD_LEVEL_INITED)) {
        library_level |= PAPI_THREAD_LEVEL_INITED;
        id_function = id_fn;
        if (own_thread())
            own->id = own_id();
    }
    library_unlock();
    return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
    return id_function ? id_function() : (unsigned long)fail(PAPI_EMISC);
}

int PAPI_register_thread(void)
{
    if (!library_level)
        return fail(PAPI_ENOINIT);
    if (own_thread())
        return PAPI_OK;
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return fail(PAPI_ENOMEM);
    thread->id = own_id();
    library_lock();
    struct thread **end = &threads;
    while (*end)
        end = &(*end)->next;
    own = *end = thread;
    own_era = era;
    library_unlock();
    return PAPI_OK;
}

int PAPI_unregister_thread(void)
{
    if (!own_thread())
        return fail(PAPI_EMISC);
    library_lock();
    sets_close_own();
    struct thread **link = &threads;
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    library_unlock();
    free(own);
    own = NULL;
    return PAPI_OK;
}

/* With no place for either, it only counts. */
static int gather(int tag, PAPI_all_thr_spec_t *all)
{
    int count = 0;
    library_lock();
    for (const struct thread *thread = threads; thread; thread = thread->next, count++) {
        if ((all->id || all->data) && count == all->num)
            break;
        if (all->id)
            all->id[count] = thread->id;
        if (all->data)
            all->data[count] = thread->data[tag];
    }
    library_unlock();
    all->num = count;
    return PAPI_OK;
}

int PAPI_list_threads(unsigned long *tids, int *number)
{
    if (!number || (tids && *number <= 0))
        return fail(PAPI_EINVAL);
    PAPI_all_thr_spec_t all = {.num = *number};
    all.id = tids;
    gather(0, &all);
    *number = all.num;
    return PAPI_OK;
}

int PAPI_get_thr_specific(int tag, void **ptr)
{
    int slot = tag & ~PAPI_TLS_ALL_THREADS;
    if (!library_level)
        return fail(PAPI_ENOINIT);
    if (slot < 0 || slot >= PAPI_NUM_TLS || !ptr)
        return fail(PAPI_EINVAL);
    if (tag & PAPI_TLS_ALL_THREADS)
        return gather(slot, (PAPI_all_thr_spec_t *)ptr);
    int result = PAPI_register_thread();
    if (result == PAPI_OK)
        *ptr = own->data[slot];
    return result;
}

int PAPI_set_thr_specific(int tag, void *ptr)
{
    int result = PAPI_register_thread();
    if (result != PAPI_OK)
        return result;
    if (tag < 0 || tag >= PAPI_NUM_TLS)
        return fail(PAPI_EINVAL);
    own->data[tag] = ptr;
    return PAPI_OK;
}

static int use_lock(int lock, int (*use)(pthread_mutex_t *))
{
    if (lock < 0 || lock >= PAPI_NUM_LOCK)
        return fail(PAPI_EINVAL);
    use(&user_locks[lock]);
    return PAPI_OK;
}

int PAPI_lock(int lock)
{
    return use_lock(lock, pthread_mutex_lock);
}

int PAPI_unlock(int lock)
{
    return use_lock(lock, pthread_mutex_unlock);
}
