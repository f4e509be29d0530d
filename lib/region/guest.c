#include "region/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"

int guest_move_aside(int fd)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int half = (int)MIN(limit.rlim_cur / 2, 1 << 29), first = MIN(half, 1024);
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, first);
    close(fd);
    if (moved >= first + half)
        close(moved);
    return moved < 0 || moved >= first + half ? -EMFILE : moved;
}

static int open_aside(struct event_opener *self UNUSED, struct perf_event_attr *attr,
                      const struct event_site *site, int group_fd)
{
    int fd = event_site_syscall(site, attr, group_fd);
    return fd < 0 ? fd : guest_move_aside(fd);
}

struct event_site guest_site(void)
{
    static struct event_opener opener = {open_aside};
    struct event_site site = EVENT_SITE_SELF;
    site.opener = &opener;
    return site;
}
