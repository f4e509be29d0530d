#include "run/target/prctl_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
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

static int install(void)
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
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                            &(struct sock_fprog){COUNT_OF(program), program});
    return listener < 0 ? -errno : (int)listener;
}

int prctl_filter_install(void)
{
    /* no_new_privs stops setuid programs, so it is set only for those who must. */
    int listener = install();
    if (listener == -EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        listener = install();
    return listener;
}

bool prctl_filter_receive(int listener, struct prctl_call *call)
{
    struct seccomp_notif notice = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
        return false;
    *call = (struct prctl_call){notice.id, (int)notice.data.args[0] == PR_TASK_PERF_EVENTS_ENABLE};
    return true;
}

void prctl_filter_release(int listener, const struct prctl_call *call)
{
    struct seccomp_notif_resp answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) < 0 && errno == EINVAL) {
        answer.flags = 0; /* Linux 5.4 cannot continue a call, so it just succeeds */
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}
