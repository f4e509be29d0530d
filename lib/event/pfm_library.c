#include "event/pfm_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

static struct pfm_library library;
static bool loaded;

/* libpfm4 encodes for a CPU that it has not detected only if it finds this variable as it starts.
 * The environment cannot safely be changed under other threads; there it does without. */
static void start(__typeof__(pfm_initialize) *initialize)
{
    static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
    bool borrowed = __libc_single_threaded && !getenv(variable) && setenv(variable, "1", 0) == 0;
    initialize();
    if (borrowed)
        unsetenv(variable);
}

#define FIND(name) (library.name = dlsym(handle, "pfm_" #name))

static void load(void)
{
    void *handle = dlopen("libpfm.so.4", RTLD_LAZY);
    void *initialize = handle ? dlsym(handle, "pfm_initialize") : NULL;
    loaded = initialize && FIND(get_pmu_info) && FIND(get_event_info) &&
             FIND(get_event_attr_info) && FIND(get_event_next) && FIND(get_os_event_encoding) &&
             FIND(strerror);
    if (loaded)
        start(initialize);
}

const struct pfm_library *pfm_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? &library : NULL;
}
