#include "run/target/prctl_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

enum { PRCTL_32_BIT = 172 }; /* the same number on i386 and on arm */

#define LOAD_FIELD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_IF(value, when_equal, otherwise) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, when_equal, otherwise)

static int install_with(unsigned flags)
{
    struct sock_filter program[] = {
        LOAD_FIELD(arch),
        SKIP_IF(NATIVE_ARCH, 0, 2),
        LOAD_FIELD(nr),
        SKIP_IF(SYS_prctl, 2, 5),
        LOAD_FIELD(nr),
        SKIP_IF(PRCTL_32_BIT, 0, 3),
        LOAD_FIELD(args[0]), /* its low half */
        SKIP_IF(PR_TASK_PERF_EVENTS_ENABLE, 2, 0),
        SKIP_IF(PR_TASK_PERF_EVENTS_DISABLE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    /* Without SPEC_ALLOW some kernels slow a filtered program with a speculation mitigation. */
    long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW | flags,
                &(struct sock_fprog){COUNT_OF(program), program});
    return listener < 0 ? -errno : (int)listener;
}

static int install(void)
{
    enum { WAIT_KILLABLE_RECV = 1 << 5 }; /* from Linux 5.19: no EINTR once a call has been taken */
    int listener = install_with(WAIT_KILLABLE_RECV);
    return listener == -EINVAL ? install_with(0) : listener;
}

int prctl_filter_install(void)
{
    /* no_new_privs stops setuid programs, so it is set only for those who must. */
    int listener = install();
    if (listener == -EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        listener = install();
    return listener;
}

/* Until the listener has taken a call, a signal can still end it with EINTR. So the listener asks
 * to be run at once, in its caller's place. Each of these needs privilege or a recent kernel. */
static void answer_promptly(int listener)
{
    enum { SHORTEST_SLICE_NS = 100000, SYNC_WAKE_UP = 1 };
    ioctl(listener, SECCOMP_IOW(4, uint64_t), SYNC_WAKE_UP);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } wish = {.size = sizeof wish, .nice = -20, .slice_ns = SHORTEST_SLICE_NS};
    if (syscall(SYS_sched_setattr, 0, &wish, 0) < 0) {
        wish.nice = nice(0);
        syscall(SYS_sched_setattr, 0, &wish, 0);
    }
}

static void release(int listener, uint64_t id)
{
    struct seccomp_notif_resp answer = {.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) < 0 && errno == EINVAL) {
        answer.flags = 0; /* Linux 5.4 cannot continue a call, so it just succeeds */
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

void prctl_filter_listen(struct deputy *tacho, int listener)
{
    answer_promptly(listener);
    int moved UNUSED = chdir("/"); /* it should keep no folder busy */
    struct pollfd waits[] = {{listener, POLLIN, 0}, {tacho->socket, POLLIN, 0}};
    while (poll(waits, COUNT_OF(waits), -1) > 0 && !(waits[0].revents & ~POLLIN)) {
        struct seccomp_notif call = {0};
        if (waits[0].revents && ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            bool enables = (int)call.data.args[0] == PR_TASK_PERF_EVENTS_ENABLE;
            deputy_tell(tacho, enables ? DEPUTY_ENABLE : DEPUTY_DISABLE);
            release(listener, call.id);
        }
        if (waits[1].revents && !deputy_serve(tacho))
            waits[1].fd = -1;
    }
}

bool prctl_filter_is_unused(int listener)
{
    struct pollfd state = {.fd = listener};
    return poll(&state, 1, 0) > 0;
}
