#include "run/target/exit_counts.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "run/target/side_ring.h"

/* The task is set apart, since an original that the child took in trade would tell nothing. */
static bool try_with_a_child(void)
{
    struct perf_event_attr attr = side_event();
    attr.inherit_stat = true;
    struct event_site site = {.cpu = sched_getcpu(), .cgroup_fd = -1, .inherit = true};
    int uninherited = event_site_set_apart(0);
    struct side_ring ring = {0};
    int fd = event_site_open(&site, &attr, -1);
    if (fd >= 0 && side_ring_map(&ring, fd, 0, SIDE_RING_WAITS) == 0) {
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        long child = syscall(SYS_clone, 0, NULL, NULL, 0, 0);
        if (child == 0)
            _exit(0);
        if (child > 0)
            waitpid((pid_t)child, NULL, __WALL);
    }
    bool tells = ring.page && side_ring_head(&ring) > 0;
    side_ring_unmap(&ring);
    close_fd(&fd);
    close_fd(&uninherited);
    return tells;
}

bool kernel_tells_exit_counts(void)
{
    static int tells = -1;
    if (tells < 0)
        tells = try_with_a_child();
    return tells;
}
