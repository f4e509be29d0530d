#include "run/probe/waits.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "count/reading.h"

void wait_unwatch(struct thread_wait *wait)
{
    side_ring_unmap(&wait->switches);
}

void wait_watch(struct thread_wait *wait, pid_t tid)
{
    struct perf_event_attr attr = side_event();
    attr.context_switch = attr.sample_id_all = attr.use_clockid = true;
    attr.sample_type = PERF_SAMPLE_TIME;
    attr.clockid = CLOCK_MONOTONIC;
    int fd =
        event_site_open(&(struct event_site){.tid = tid, .cpu = -1, .cgroup_fd = -1}, &attr, -1);
    if (fd >= 0 && side_ring_map(&wait->switches, fd, 0, SIDE_RING_OVERWRITES) == 0)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    close_fd(&fd);
}

/* The last time that it gave up the CPU was for this stop, and the time before for the wait. */
static uint64_t asleep_since(const struct thread_wait *wait)
{
    struct {
        struct perf_event_header header;
        uint64_t time_ns;
    } record;
    uint64_t head = side_ring_head(&wait->switches), oldest = head - MIN(head, wait->switches.size);
    for (int sleeps = 0; head >= oldest + sizeof record; head -= sizeof record) {
        side_ring_copy(&wait->switches, head - sizeof record, &record, sizeof record);
        if (record.header.misc == PERF_RECORD_MISC_SWITCH_OUT && ++sleeps == 2)
            return record.time_ns;
    }
    return clock_now_ns();
}

static uint64_t timespec_at(pid_t tid, uint64_t address)
{
    if (!address)
        return UINT64_MAX;
    uint64_t seconds = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, address, 0);
    uint64_t ns = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, address + 8, 0);
    return seconds > UINT32_MAX ? UINT64_MAX : seconds * NS_PER_S + ns;
}

/* UINT64_MAX without one. `result` is what the call returns once it has passed. */
static uint64_t timeout_of(pid_t tid, const struct stopped_call *call, long *result)
{
    *result = 0;
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)call->fourth < 0 ? UINT64_MAX : (uint32_t)call->fourth * NS_PER_MS;
    case EPOLL_PWAIT2:
        return timespec_at(tid, call->fourth);
    case SYS_io_getevents:
        return timespec_at(tid, call->fifth);
    case SYS_rt_sigtimedwait:
        *result = -EAGAIN;
        return timespec_at(tid, call->third);
    case SYS_semtimedop:
        *result = -EAGAIN;
        return timespec_at(tid, call->fourth);
    default:
        return UINT64_MAX;
    }
}

bool wait_needs_calls(const struct thread_wait *wait)
{
    return wait->timed || wait->restart.is_in_handler;
}

void wait_mend(struct thread_wait *wait, pid_t tid, enum wait_stop stop, int signal)
{
    struct stopped_call call;
    if ((stop != AT_SIGNAL && !wait_needs_calls(wait)) ||
        !restart_examine(&wait->restart, tid, stop, signal, &call))
        return;
    wait->timed &= call.is_the_restarted;
    if (!call.is_interrupted) {
        wait->timed &= stop != AT_CALL_EXIT;
        return;
    }
    long result;
    uint64_t timeout_ns = timeout_of(tid, &call, &result);
    if (!wait->timed)
        wait->deadline_ns = saturating_add(asleep_since(wait), timeout_ns);
    bool is_over = clock_now_ns() >= wait->deadline_ns;
    wait->timed = !is_over && timeout_ns != UINT64_MAX;
    if (is_over)
        restart_forgo(&wait->restart, tid, &call, result);
    else
        restart_call(&wait->restart, tid, &call);
}
