#include "region/link.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "region/request.h"
#include "region/standalone.h"

static pthread_once_t found = PTHREAD_ONCE_INIT, attached = PTHREAD_ONCE_INIT;
static bool has_tool;
static struct channel_address tool;
static struct region_memory from_tool;
static const struct region_memory *standalone;

/* Threads and exit() will run its handlers, so a plugin that holds the archive must outlast
 * dlclose. The program itself has no name here. */
static void stay_loaded(void)
{
    Dl_info info;
    struct link_map *object;
    if (dladdr1(&found, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* secure_getenv keeps a setuid program from taking orders from its caller. */
static void find_measurer(void)
{
    const char *address = secure_getenv(CHANNEL_VARIABLE);
    has_tool = address && strlen(address) == sizeof tool;
    if (has_tool)
        memcpy(&tool, address, sizeof tool);
    else
        standalone = standalone_start();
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

static void attach(void)
{
    int fd = -1;
    struct stat status;
    if (request_make(&tool, REQUEST_MEMORY, &fd) < 0 || fd < 0)
        return;
    if (fstat(fd, &status) == 0 && memory_map(&from_tool, fd, (size_t)status.st_size) == 0) {
        from_tool.mode = from_tool.header->mode;
        from_tool.event_count = MIN(from_tool.header->event_count, REGION_EVENTS_MAX);
    } else {
        request_make(&tool, REQUEST_NO_MEMORY, NULL);
    }
    close(fd);
}

const struct region_memory *link_memory(void)
{
    pthread_once(&found, find_measurer);
    if (!has_tool)
        return standalone;
    pthread_once(&attached, attach);
    return from_tool.header ? &from_tool : NULL;
}

int link_switch(bool open)
{
    pthread_once(&found, find_measurer);
    if (standalone)
        return standalone_switch(open);
    int result = has_tool ? request_make(&tool, open ? REQUEST_ENABLE : REQUEST_DISABLE, NULL) : 0;
    return result == -ECONNREFUSED ? 0 : result;
}
