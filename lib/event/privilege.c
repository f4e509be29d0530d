#include "event/privilege.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/netburst.h"
#include "event/user_probe.h"

enum { INTEL_ANY_THREAD = 1 << 21, CAPABILITY_PERFMON = 38 };

/* Only system calls and user probes fire with the user's registers; the rest would count 0. */
static bool fires_in_user_mode(const char *tracepoint)
{
    return text_starts_with(tracepoint, "syscalls:") || text_starts_with(tracepoint, "probe_") ||
           text_starts_with(tracepoint, "sdt_") || text_starts_with(tracepoint, "uprobes:") ||
           user_probe_is_written(tracepoint);
}

bool encoding_may_drop_kernel(const struct encoding *encoding)
{
    if (encoding->flags & EVENT_SET_MODES || encoding_is_cpu_wide(encoding) ||
        text_equal(encoding->pmu_name ?: "", "msr"))
        return false;
    return encoding->attr.type != PERF_TYPE_TRACEPOINT || fires_in_user_mode(encoding->name ?: "");
}

static const char *sharing(struct machine *machine, const struct encoding *encoding)
{
    if (!encoding_is_raw(encoding))
        return NULL;
    if (pmu_is_netburst(encoding->pmu))
        return netburst_is_shared(encoding->attr.config) && machine_has_smt(machine)
                   ? "it is shared between the hyperthreads of a core, "
                     "so it reveals the sibling's work"
                   : NULL;
    if (machine_cpu(machine)->vendor == CPU_INTEL && encoding->attr.config & INTEL_ANY_THREAD)
        return "it has the AnyThread bit, so it counts the sibling hyperthread's work too";
    return NULL;
}

struct need encoding_need(struct machine *machine, const struct encoding *encoding)
{
    if (encoding_is_cpu_wide(encoding))
        return (struct need){PARANOID_CPUS,
                             "its PMU counts for whole CPUs or packages, never for one task"};
    const char *shared = sharing(machine, encoding);
    if (shared)
        return (struct need){PARANOID_CPUS, shared};
    if (!encoding->attr.exclude_kernel && !encoding_may_drop_kernel(encoding))
        return (struct need){PARANOID_KERNEL, "it counts in the kernel"};
    return (struct need){PARANOID_OWN_TASKS, NULL};
}

/* Only the first namespace maps all 2^32 - 1 user ids. */
static bool in_user_namespace(void)
{
    char map[128];
    return file_read_value(map, sizeof map, "/proc/self/uid_map") == 0 &&
           !text_ends_with(map, " 4294967295");
}

struct privileges privileges_of_self(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    uint64_t effective = sets[0].effective | (uint64_t)sets[1].effective << 32;
    return (struct privileges){
        .perfmon = effective >> CAPABILITY_PERFMON & 1,
        .sys_admin = effective >> CAP_SYS_ADMIN & 1,
        .user_namespace = in_user_namespace(),
        .seccomp = prctl(PR_GET_SECCOMP) > 0,
    };
}

void privilege_remedy(struct machine *machine, int wanted, struct tacho_error *error)
{
    /* Debian's level 3 yields to CAP_SYS_ADMIN alone. */
    const char *other_way = in_user_namespace()
                                ? "Root in a user namespace has no privilege here. On the host, run"
                            : machine_paranoid(machine) > PARANOID_OWN_TASKS
                                ? "Run as root, or run"
                                : "Run as root or with CAP_PERFMON, or run";
    error_remedy(error, "%s: sudo sysctl kernel.perf_event_paranoid=%d", other_way, wanted);
}
