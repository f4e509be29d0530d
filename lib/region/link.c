#include "region/link.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "region/ancestors.h"
#include "region/request.h"
#include "region/standalone.h"

static pthread_once_t found = PTHREAD_ONCE_INIT, attached = PTHREAD_ONCE_INIT;
static pthread_once_t introduced = PTHREAD_ONCE_INIT, complained = PTHREAD_ONCE_INIT;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static bool has_tool, has_address;
static pid_t tool_above; /* if the environment did not say */
static struct channel_address tool;
static struct region_memory from_tool;
static const struct region_memory *standalone;

bool nobody_measures;

/* Threads and exit() will run its handlers, so a plugin that holds the archive must outlast
 * dlclose. The program itself has no name here. */
static void stay_loaded(void)
{
    Dl_info info;
    struct link_map *object;
    if (dladdr1(&found, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static pid_t find_tool_above(void)
{
    for (struct ancestor ancestor = {.parent = getppid()}; ancestor_next(&ancestor);)
        if (text_equal(ancestor.name, "tacho"))
            return ancestor.pid;
    return 0;
}

/* A setuid program takes no orders from its caller. */
static void find_measurer(void)
{
    if (getauxval(AT_SECURE))
        return;
    const char *address = getenv(CHANNEL_VARIABLE);
    has_address = address && strlen(address) == sizeof tool;
    if (has_address)
        memcpy(&tool, address, sizeof tool);
    else if (!(standalone = standalone_start()))
        tool_above = find_tool_above();
    has_tool = has_address || tool_above;
    if (has_tool || standalone)
        stay_loaded();
}

/* Before the program can fork, or change its folder or its environment. */
static __attribute__((constructor(101))) void find_measurer_early(void)
{
    int saved_errno = errno;
    pthread_once(&found, find_measurer);
    errno = saved_errno;
}

static void introduce(void)
{
    has_address = has_address || request_address(tool_above, &tool) == 0;
}

static void complain(void)
{
    pid_t pid = find_tool_above();
    if (pid)
        kill(pid, OUT_OF_REACH_SIGNAL);
}

static int ask_tool(enum request_kind kind, int *fd)
{
    pthread_once(&introduced, introduce);
    int result = has_address ? request_make(&tool, kind, fd) : -ECONNREFUSED;
    if (result < 0)
        pthread_once(&complained, complain);
    return result;
}

static void attach(void)
{
    int fd = -1;
    struct stat status;
    if (ask_tool(REQUEST_MEMORY, &fd) < 0 || fd < 0)
        return;
    if (fstat(fd, &status) == 0 && memory_map(&from_tool, fd, (size_t)status.st_size) == 0) {
        memory_take_layout(&from_tool);
    } else {
        ask_tool(REQUEST_NO_MEMORY, NULL);
    }
    close(fd);
}

static const struct region_memory *find_memory(void)
{
    pthread_once(&found, find_measurer);
    if (has_tool)
        pthread_once(&attached, attach);
    return from_tool.header ? &from_tool : __atomic_load_n(&standalone, __ATOMIC_SEQ_CST);
}

const struct region_memory *link_memory(void)
{
    const struct region_memory *memory = find_memory();
    if (memory)
        return memory;
    __atomic_store_n(&nobody_measures, true, __ATOMIC_SEQ_CST);
    if ((memory = find_memory())) /* another thread has just called link_start() */
        STORE(nobody_measures, false);
    return memory;
}

int link_start(const char *events, struct tacho_error *error)
{
    pthread_mutex_lock(&starting);
    const struct region_memory *memory = NULL;
    int result = find_memory() ? fail_with(error, -EBUSY, "regions are being measured already")
                               : standalone_start_unsaved(&memory, events, error);
    if (result == 0) {
        stay_loaded();
        __atomic_store_n(&standalone, memory, __ATOMIC_SEQ_CST);
        __atomic_store_n(&nobody_measures, false, __ATOMIC_SEQ_CST);
    }
    pthread_mutex_unlock(&starting);
    return result;
}

int link_switch(bool open)
{
    pthread_once(&found, find_measurer);
    int result = ACQUIRE(standalone) ? standalone_switch(open) : 0;
    if (has_tool)
        result = ask_tool(open ? REQUEST_ENABLE : REQUEST_DISABLE, NULL);
    return result == -ECONNREFUSED ? 0 : result;
}

int link_snapshot(void)
{
    pthread_once(&found, find_measurer);
    int result = has_tool ? ask_tool(REQUEST_SNAPSHOT, NULL) : 0;
    return result == -ECONNREFUSED ? 0 : result;
}
