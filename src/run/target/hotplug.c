#include "run/target/hotplug.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "run/target/side_ring.h"
#include "support/memory.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

static struct cpus cpus_that_are(const char *state)
{
    char list[4096];
    struct cpus cpus = {0};
    if (file_read_value(list, sizeof list, CPU_FOLDER "%s", state) >= 0)
        cpus_parse(&cpus, list);
    return cpus;
}

/* Not with SMT off, or with most CPUs offline: that lasts, and their rings would crowd out those
 * in use. */
void hotplug_add_dormant(struct cpus *cpus)
{
    char smt[32] = "";
    struct cpus present = cpus_that_are("present");
    int dormant = cpus_count(&present) - cpus_count(cpus);
    if (dormant <= 0 || dormant > cpus_count(cpus))
        return;
    file_read_value(smt, sizeof smt, CPU_FOLDER "smt/control");
    if (!text_ends_with(smt, "off"))
        *cpus = present;
}

void hotplug_watch(struct hotplug_watch *watch, const struct target *target)
{
    if (!target_is_cpu_wide(target->options))
        return;
    CPUS_EACH(cpu, &target->cpus) {
        struct perf_event_attr attr = side_event();
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
        int fd = event_site_open(&(struct event_site){.tid = -1, .cpu = cpu, .cgroup_fd = -1},
                                 &attr, -1);
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        while (watch->sentinels.len < (size_t)cpu)
            VEC_PUSH(&watch->sentinels, -1);
        VEC_PUSH(&watch->sentinels, fd);
    }
}

static bool has_died(int sentinel)
{
    uint64_t before[2], after[2];
    return read(sentinel, before, sizeof before) == sizeof before &&
           read(sentinel, after, sizeof after) == sizeof after && after[1] == before[1];
}

void hotplug_explain(const struct hotplug_watch *watch, const struct target *target,
                     struct notes *notes)
{
    if (!watch->sentinels.len)
        return;
    struct cpus online = cpus_that_are("online"), missed = {0};
    CPUS_EACH(cpu, &online)
        if (cpus_has(&target->cpus, cpu) ? has_died(watch->sentinels.at[cpu])
                                         : !cpus_count(&target->options->cpus))
            cpus_add(&missed, cpu);
    char list[256];
    cpus_format(&missed, list, sizeof list);
    if (cpus_count(&missed))
        notes_add(notes, NOTE_INCOMPLETE, "new-cpu",
                  "CPU %s came online during the run, and what ran there from then on is left "
                  "out: the kernel keeps no event on an offline CPU. Measure again.",
                  list);
}

void hotplug_watch_free(struct hotplug_watch *watch)
{
    VEC_EACH(fd, &watch->sentinels)
        close_fd(fd);
    VEC_FREE(&watch->sentinels);
}
