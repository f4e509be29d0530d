#include "event/diagnose.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "event/netburst.h"
#include "event/netburst_driver.h"
#include "event/privilege.h"
#include "event/slots.h"

struct failure {
    struct machine *machine;
    const struct encoding *encoding;
    const struct perf_event_attr *attr;
    struct event_site site;
    bool in_group;
    int code;
    struct tacho_error *error;
};

/* Each check below returns true once it has named the cause. */
PRINTF(3, 4) static bool blame(const struct failure *f, const char *remedy, const char *format, ...)
{
    char cause[sizeof f->error->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    error_describe(f->error, f->code, "%s", cause);
    error_remedy(f->error, "%s", remedy);
    return true;
}

int diagnose_try(struct perf_event_attr attr, struct event_site site)
{
    site.opener = NULL;
    int fd = event_site_open(&site, &attr, -1);
    if (fd < 0)
        return fd;
    close(fd);
    return 0;
}

static const struct perf_event_attr PLAINEST = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_TASK_CLOCK,
    .exclude_kernel = 1,
    .exclude_hv = 1,
};

int diagnose_seccomp(struct tacho_error *error)
{
    /* Given no attr, the kernel itself answers EFAULT, or EACCES at Debian's paranoid level 3. */
    int code = event_site_syscall(&EVENT_SITE_SELF, NULL, -1);
    if (code == -EFAULT || code == -EACCES || !privileges_of_self().seccomp)
        return 0;
    error_describe(
        error, code,
        "a seccomp filter, such as a container's, forbids the perf_event_open system call");
    error_remedy(error, "Start the container with --cap-add PERFMON (older Docker and Podman also "
                        "need SYS_ADMIN), or with a seccomp profile that allows perf_event_open.");
    return code;
}

int diagnose_system_call(struct machine *machine, struct tacho_error *error)
{
    int code = diagnose_try(PLAINEST, EVENT_SITE_SELF);
    if (code == 0)
        return 0;
    if (diagnose_seccomp(error) < 0)
        return code;
    int paranoid = machine_paranoid(machine);
    if (code == -EACCES && paranoid > PARANOID_OWN_TASKS) {
        error_describe(error, code,
                       "kernel.perf_event_paranoid is %d, which lets only root measure anything",
                       paranoid);
        privilege_remedy(machine, PARANOID_OWN_TASKS, error);
    } else if (code == -ENOSYS) {
        error_describe(error, code, "this kernel has no perf events");
        error_remedy(
            error,
            "Use a kernel built with CONFIG_PERF_EVENTS; sandboxes such as gVisor have none.");
    } else if (is_denial(code)) {
        error_describe(error, code,
                       "a security module, such as SELinux or AppArmor, forbids perf events");
        error_remedy(error,
                     "Look for perf_event in the audit log: sudo dmesg | grep -i perf_event");
    } else {
        error_describe_system(error, code, "the kernel refuses even task-clock");
    }
    return code;
}

int diagnose_core_pmu(struct machine *machine, struct tacho_error *error)
{
    size_t count;
    machine_core_pmus(machine, &count);
    if (count)
        return 0;
    if (machine_is_live(machine) && cpu_hypervisor().name[0]) {
        error_describe(
            error, -ENOENT,
            "this virtual machine has no hardware counters: its hypervisor exposes no PMU");
        error_remedy(
            error, "Turn on the virtual PMU (QEMU: -cpu host,pmu=on) or use a bare-metal machine. "
                   "Software events such as task-clock work without it.");
    } else {
        error_describe(
            error, -ENOENT,
            "this machine has no hardware counters: the kernel found no PMU that it can drive");
        error_remedy(error, "In a virtual machine, turn on the virtual PMU; otherwise see: "
                            "sudo dmesg | grep -i -e pmu -e 'performance events'. "
                            "Software events such as task-clock work without it.");
    }
    return -ENOENT;
}

static bool blame_resources(const struct failure *f)
{
    struct rlimit limit = {0};
    switch (f->code) {
    case -EMFILE:
        getrlimit(RLIMIT_NOFILE, &limit);
        return blame(
            f, "Raise the limit with ulimit -n, or measure fewer events or threads.",
            "all %ju file descriptors are in use: each event takes one for every thread or CPU",
            (uintmax_t)limit.rlim_cur);
    case -ENFILE:
        return blame(f, "Raise the sysctl fs.file-max.", "the system is out of open files");
    case -ENOMEM:
        return blame(f, "Measure fewer events or threads.", "the kernel is out of memory");
    case -ESRCH:
        return blame(f, "", "task %d does not exist, or has ended", f->site.tid);
    case -EBUSY:
        return blame(f, "Try again when the other profiler or tracer has stopped.",
                     "another user has this PMU to itself");
    default:
        return false;
    }
}

static bool blame_machine(const struct failure *f)
{
    if ((is_denial(f->code) || f->code == -ENOSYS) &&
        diagnose_system_call(f->machine, f->error) < 0)
        return true;
    return f->code == -ENOENT && encoding_needs_core_pmu(f->encoding) &&
           diagnose_core_pmu(f->machine, f->error) < 0;
}

static bool blame_paranoid(const struct failure *f)
{
    int paranoid = machine_paranoid(f->machine);
    struct need need = encoding_need(f->machine, f->encoding);
    bool whole_cpus = f->site.tid == -1 && need.paranoid > PARANOID_CPUS;
    int wanted = whole_cpus ? PARANOID_CPUS : need.paranoid;
    if (paranoid <= wanted || (!whole_cpus && !need.why) ||
        privileges_lift_paranoid(privileges_of_self()))
        return false;
    blame(f, "", "%s, and kernel.perf_event_paranoid is %d",
          whole_cpus ? "measuring whole CPUs or cgroups needs privilege" : need.why, paranoid);
    if (!whole_cpus)
        error_describe(f->error, f->code, "this event needs privilege: %s", f->error->message);
    privilege_remedy(f->machine, wanted, f->error);
    return true;
}

static bool blame_permission(const struct failure *f)
{
    if (!is_denial(f->code))
        return false;
    const char *pmu_name = f->encoding->pmu_name ?: "";
    if (text_equal(pmu_name, "uprobe") || text_equal(pmu_name, "kprobe"))
        return blame(f, "Run as root.", "probes need CAP_SYS_ADMIN at any paranoid level");
    if (blame_paranoid(f))
        return true;
    if (f->site.tid > 0 && is_denial(diagnose_try(PLAINEST, f->site)))
        return blame(f, "Run as the user who owns it, as root, or with CAP_PERFMON.",
                     "this user may not inspect task %d: it is another user's, or is setuid",
                     f->site.tid);
    if (f->attr->type == PERF_TYPE_BREAKPOINT)
        return blame(f, "Run as root.", "a breakpoint on a kernel address needs CAP_SYS_ADMIN");
    if (f->attr->type == PERF_TYPE_TRACEPOINT && !privileges_lift_paranoid(privileges_of_self())) {
        blame(f, "",
              "the data of tracepoints needs privilege, and kernel.perf_event_paranoid is %d",
              machine_paranoid(f->machine));
        privilege_remedy(f->machine, -1, f->error);
        return true;
    }
    return blame(f, "See tacho doctor, and the audit log.",
                 "the kernel denies this event, by its lockdown mode or a security module");
}

static bool blame_cpu(const struct failure *f)
{
    int cpu = f->site.cpu;
    if (cpu < 0)
        return false;
    char list[128];
    if (f->code == -ENODEV || !cpus_has(machine_online_cpus(f->machine), cpu)) {
        if (diagnose_try(PLAINEST, f->site) == 0)
            return false;
        return blame(f, "Choose among those in /sys/devices/system/cpu/online.",
                     "CPU %d is offline or does not exist", cpu);
    }
    const struct cpus *own = encoding_cpus(f->encoding);
    if (!own || cpus_has(own, cpu))
        return false;
    cpus_format(own, list, sizeof list);
    return blame(f, "Choose one of those with -C.", "%s counts only on CPUs %s",
                 f->encoding->pmu_name, list);
}

static bool blame_breakpoint(const struct failure *f)
{
    if (f->attr->type != PERF_TYPE_BREAKPOINT)
        return false;
    if (f->code == -ENOSPC)
        return blame(f,
                     "Watch fewer addresses in one run; a debugger takes from the same registers.",
                     "the CPU's breakpoint registers are all in use (x86 has 4)");
    struct perf_event_attr both = *f->attr;
    both.bp_type = HW_BREAKPOINT_RW;
    if (f->attr->bp_type == HW_BREAKPOINT_R && diagnose_try(both, f->site) == 0)
        return blame(f, "Use :rw.", "this CPU cannot watch reads alone");
    if (f->code == -ENOENT)
        return blame(f, "", "this machine has no hardware breakpoints");
    return blame(f,
                 "Give a length of 1, 2, 4 or 8 that divides the address, as in mem:0x601040/8:w.",
                 "the CPU cannot watch %llu bytes at 0x%llx", f->attr->bp_len, f->attr->bp_addr);
}

static bool blame_limit(const struct failure *f)
{
    int64_t rate = machine_sysctl(f->machine, "perf_event_max_sample_rate", INT64_MAX);
    if (f->attr->freq && f->attr->sample_freq > (uint64_t)rate)
        return blame(f, "Lower -F, or raise the sysctl kernel.perf_event_max_sample_rate.",
                     "%llu samples a second is above the kernel's limit of %" PRId64,
                     f->attr->sample_freq, rate);
    if (f->code == -EOVERFLOW)
        return blame(f, "Ask for fewer, or raise the sysctl kernel.perf_event_max_stack.",
                     "%u frames is above the kernel's limit of %" PRId64, f->attr->sample_max_stack,
                     machine_sysctl(f->machine, "perf_event_max_stack", PERF_MAX_STACK_DEPTH));
    return false;
}

static bool blame_group(const struct failure *f)
{
    if (f->code == -ENODATA)
        return blame(f, "Write {mem-loads-aux,mem-loads}.",
                     "this CPU samples loads only in a group that mem-loads-aux leads");
    if (slots_role_of(f->encoding) == ROLE_METRIC)
        return blame(f, "Count it with tacho stat.",
                     "a top-down metric event cannot be sampled, and counts only under a slots "
                     "event that is not");
    if (!f->in_group || diagnose_try(*f->attr, f->site) < 0)
        return false;
    if (f->code == -E2BIG)
        return blame(f, "Make the group smaller.",
                     "its group is too large for the kernel to read at once");
    return blame(f, "Make the group smaller.",
                 "it opens alone but not in its group, which needs more counters than the PMU has");
}

static bool blame_netburst(const struct failure *f)
{
    struct encoding least = *f->encoding;
    if (!(least.flags & EVENT_SET_PRECISE))
        least.attr.precise_ip = 0;
    return f->code == -EOPNOTSUPP && netburst_objects(&least, f->error);
}

static bool blame_branch_records(const struct failure *f)
{
    static const char remedy[] = "Leave out --call-graph lbr: tacho unwinds stacks by itself.";
    if (!(f->attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
        return false;
    struct perf_event_attr attr = *f->attr;
    bool call_stacks = attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    if (call_stacks && diagnose_try(attr, f->site) == 0)
        return blame(f, remedy, "this CPU records its last branches, but not as a call stack");
    attr.branch_sample_type = 0;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    if (diagnose_try(attr, f->site) < 0)
        return false;
    return blame(f, call_stacks ? remedy : "Leave out -b and -j.", "%s",
                 f->encoding->pmu && f->encoding->pmu->core
                     ? "this CPU, or its hypervisor, keeps no such records of its last branches"
                     : "only a hardware event of the CPU comes with records of its last branches");
}

/* Takes features away one by one, until the event opens. */
static bool blame_feature(const struct failure *f)
{
    struct perf_event_attr attr = *f->attr;
    if (attr.precise_ip) {
        attr.precise_ip = 0;
        if (diagnose_try(attr, f->site) == 0)
            return blame(f, "Drop a p, or write :P for the most that there is.",
                         attr.sample_period ? "this event cannot be sampled so precisely here"
                                            : "precision applies only to sampling");
    }
    if (attr.exclude_idle) {
        attr.exclude_idle = 0;
        if (diagnose_try(attr, f->site) == 0)
            return blame(f, "Drop :I.", "this PMU cannot leave out idle time");
    }
    if (attr.sample_period) {
        attr.sample_period = attr.freq = 0;
        attr.sample_type = 0;
        if (diagnose_try(attr, f->site) == 0)
            return blame(f, "Count it with tacho stat, or sample cpu-clock.",
                         "this event can be counted here, but not sampled in this way");
    }
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest =
        attr.exclude_host = 0;
    if (f->encoding->flags & (EVENT_SET_MODES | EVENT_SET_GUEST) &&
        diagnose_try(attr, f->site) == 0)
        return blame(f, "Drop the modifiers.",
                     "this PMU cannot tell user, kernel and guest modes apart");
    return false;
}

static bool blame_event(const struct failure *f)
{
    if (encoding_is_cpu_wide(f->encoding) && f->site.tid != -1)
        return blame(f, "Measure with -a.",
                     "%s counts for whole CPUs or packages, never for one task",
                     f->encoding->pmu_name);
    if (encoding_is_raw(f->encoding) && pmu_is_netburst(f->encoding->pmu)) {
        const char *fault = netburst_fault(f->machine, f->attr->config);
        if (fault)
            return blame(f, "See tacho explain.", "%s", fault);
    }
    if (f->attr->type == PERF_TYPE_HARDWARE || f->attr->type == PERF_TYPE_HW_CACHE)
        return blame(f, "Run tacho list for the events that it has.",
                     "this CPU's PMU has no such generic event");
    if (f->code == -ENOENT)
        return blame(f, "Run tacho list for the events that it has.",
                     "this kernel has no such event");
    return false;
}

void diagnose_open(struct machine *machine, const struct encoding *encoding,
                   const struct event_site *site, bool in_group, int code,
                   struct tacho_error *error)
{
    static bool (*const checks[])(const struct failure *) = {
        blame_resources, blame_netburst,   blame_machine, blame_permission,     blame_cpu,
        blame_limit,     blame_breakpoint, blame_group,   blame_branch_records, blame_feature,
        blame_event,
    };
    struct failure failure = {machine, encoding, &encoding->attr, *site, in_group, code, error};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i](&failure))
            return;
    error_describe_system(error, code, "the driver of the %s PMU refuses this event",
                          encoding->pmu_name ?: "event's");
    error_remedy(error, "Run tacho explain to see how it is encoded.");
}
