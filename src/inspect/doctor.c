#include "inspect/doctor.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "event/diagnose.h"
#include "event/pfm_library.h"
#include "event/privilege.h"
#include "event/tracepoint.h"
#include "inspect/inventory.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "vendor/folder.h"

struct doctor {
    struct doctor_report *report;
    struct machine *machine;
    struct catalog *catalog;
    struct vendor_names *vendor;
    struct privileges privileges;
    struct pmu *const *core_pmus;
    size_t core_count;
};

PRINTF(5, 6)
static void report(struct doctor *d, const char *name, enum check_state state, const char *remedy,
                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct check check = {name, state, text_vformat(format, args),
                          remedy && *remedy ? text_copy(remedy) : NULL};
    va_end(args);
    VEC_PUSH(&d->report->checks, check);
}

static void report_error(struct doctor *d, const char *name, enum check_state state,
                         const struct tacho_error *error)
{
    report(d, name, state, error->remedy, "%s", error->message);
}

static void check_kernel(struct doctor *d)
{
    struct utsname system;
    uname(&system);
    bool old = strverscmp(system.release, "5.4") < 0;
    report(d, "kernel", old ? CHECK_LIMITED : CHECK_OK,
           old ? "tacho needs Linux 5.4 or later." : NULL, "Linux %s on %s", system.release,
           system.machine);
}

static void check_cpu(struct doctor *d)
{
    report(d, "cpu", CHECK_OK, NULL, "%s, %d online, SMT %s", machine_cpu(d->machine)->id,
           cpus_count(machine_online_cpus(d->machine)), machine_has_smt(d->machine) ? "on" : "off");
}

static void check_virtualisation(struct doctor *d)
{
    struct hypervisor hypervisor = cpu_hypervisor();
    char maker[64];
    if (hypervisor.name[0])
        report(d, "virtualisation", CHECK_OK, NULL, "a guest of %s", hypervisor.name);
    else if (machine_cpu(d->machine)->vendor != CPU_ARM)
        report(d, "virtualisation", CHECK_OK, NULL, "none");
    else if (machine_read(d->machine, maker, sizeof maker, "class/dmi/id/sys_vendor") == 0 ||
             machine_read(d->machine, maker, sizeof maker, "firmware/devicetree/base/compatible") ==
                 0)
        report(d, "virtualisation", CHECK_OK, NULL, "this CPU does not tell; the firmware says %s",
               maker);
    else
        report(d, "virtualisation", CHECK_OK, NULL, "this CPU does not tell");
}

static void check_core_pmus(struct doctor *d)
{
    struct tacho_error error;
    if (diagnose_core_pmu(d->machine, &error) < 0) {
        report_error(d, "counters", CHECK_LIMITED, &error);
        return;
    }
    char *finding = text_copy("");
    for (size_t i = 0; i < d->core_count; i++) {
        const struct pmu *pmu = d->core_pmus[i];
        char detail[128];
        text_append(&finding, "; ", "%s", pmu->name);
        if (machine_read(d->machine, detail, sizeof detail, PMU_FOLDER "/%s/caps/pmu_name",
                         pmu->name) == 0)
            text_append(&finding, " ", "(%s)", detail);
        cpus_format(pmu->cpus ?: machine_online_cpus(d->machine), detail, sizeof detail);
        text_append(&finding, " ", "on CPUs %s", detail);
    }
    report(d, "counters", CHECK_OK, NULL, "%s", finding);
    free(finding);
}

static void check_other_pmus(struct doctor *d)
{
    size_t count;
    struct pmu *const *pmus = machine_pmus(d->machine, &count);
    char *finding = text_copy("");
    for (size_t i = 0, boxes; i < count; i += boxes) {
        for (boxes = 1; i + boxes < count && pmus_are_alike(pmus[i], pmus[i + boxes]);)
            boxes++;
        if (boxes > 1)
            text_append(&finding, ", ", "%.*s (%zu)", pmu_kind_length(pmus[i]), pmus[i]->name,
                        boxes);
        else if (!pmus[i]->core)
            text_append(&finding, ", ", "%s", pmus[i]->name);
    }
    if (count)
        report(d, "other-pmus", CHECK_OK, NULL, "%s", finding);
    else
        report(d, "other-pmus", CHECK_LIMITED, "sudo mount -t sysfs sysfs /sys",
               "none are listed in /sys");
    free(finding);
}

static void check_system_call(struct doctor *d)
{
    struct tacho_error error;
    if (diagnose_system_call(d->machine, &error) < 0)
        report_error(d, "perf-event-open", CHECK_BLOCKED, &error);
    else
        report(d, "perf-event-open", CHECK_OK, NULL, "works");
}

static void check_seccomp(struct doctor *d)
{
    struct tacho_error error;
    if (diagnose_seccomp(&error) < 0)
        report_error(d, "seccomp", CHECK_BLOCKED, &error);
    else
        report(d, "seccomp", CHECK_OK, NULL,
               d->privileges.seccomp ? "a filter is in place, and lets perf_event_open through"
                                     : "no filter");
}

/* Distributions read the levels above 2 in different ways, so the kernel is asked. */
static int most_that_opens(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .exclude_kernel = 1};
    if (diagnose_try(attr, EVENT_SITE_SELF) < 0)
        return PARANOID_OWN_TASKS + 1;
    attr.exclude_kernel = 0;
    if (diagnose_try(attr, EVENT_SITE_SELF) < 0)
        return PARANOID_OWN_TASKS;
    struct event_site cpu = {.tid = -1, .cpu = sched_getcpu(), .cgroup_fd = -1};
    return diagnose_try(attr, cpu) < 0 ? PARANOID_KERNEL : PARANOID_CPUS;
}

static void check_paranoid(struct doctor *d)
{
    static const char *const reach[] = {
        "this user can measure any CPU, kernel included",
        "this user can measure their own programs, kernel included, but not whole CPUs (-a)",
        "this user can measure their own programs in user mode, but not the kernel or whole CPUs",
        "this user can measure nothing",
    };
    int level = machine_paranoid(d->machine), effective = most_that_opens();
    if (effective > MAX(level, PARANOID_CPUS)) {
        report(d, "paranoid", CHECK_OK, NULL, "%d, which is not what stands in the way", level);
        return;
    }
    struct tacho_error advice = {0};
    if (effective > PARANOID_CPUS)
        privilege_remedy(d->machine, effective - 1, &advice);
    report(d, "paranoid",
           effective == PARANOID_CPUS       ? CHECK_OK
           : effective > PARANOID_OWN_TASKS ? CHECK_BLOCKED
                                            : CHECK_LIMITED,
           advice.remedy, "%d: %s", level, reach[effective]);
}

static void check_capabilities(struct doctor *d)
{
    struct privileges held = d->privileges;
    int level = machine_paranoid(d->machine);
    const char *names = held.perfmon && held.sys_admin ? "CAP_PERFMON and CAP_SYS_ADMIN"
                        : held.perfmon                 ? "CAP_PERFMON"
                        : held.sys_admin               ? "CAP_SYS_ADMIN"
                                                       : NULL;
    if (names && held.user_namespace) {
        report(d, "capabilities", CHECK_LIMITED,
               "Run outside the namespace, or lower the host's paranoid level.",
               "%s, but in a user namespace, where they do not count", names);
    } else if (names && !held.sys_admin) {
        report(d, "capabilities", CHECK_LIMITED, "Run as root for --function and --start-at.",
               "%s; probes need CAP_SYS_ADMIN", names);
    } else if (names) {
        report(d, "capabilities", CHECK_OK, NULL, "%s", names);
    } else if (level <= PARANOID_CPUS || level > PARANOID_OWN_TASKS) {
        report(d, "capabilities", CHECK_OK, NULL,
               "none; CAP_PERFMON would add little at this paranoid level");
    } else {
        char *program = realpath("/proc/self/exe", NULL);
        char *remedy = text_format(
            "To lift levels 0 to 2 for all who can run tacho: sudo setcap cap_perfmon+ep '%s'",
            program ?: "tacho");
        report(d, "capabilities", CHECK_LIMITED, remedy, "neither CAP_PERFMON nor CAP_SYS_ADMIN");
        free(remedy);
        free(program);
    }
}

static void check_watchdog(struct doctor *d)
{
    bool on = machine_sysctl(d->machine, "nmi_watchdog", 0) > 0;
    if (on && d->core_count)
        report(d, "watchdog", CHECK_LIMITED, "sudo sysctl kernel.nmi_watchdog=0",
               "the NMI watchdog may hold a counter on each CPU; a group that needs them all then "
               "opens but never runs");
    else
        report(d, "watchdog", CHECK_OK, NULL, "the NMI watchdog holds no counter");
}

struct page_lacks {
    bool clock, counter;
};

/* What the user page of an event does not offer; nothing, if there is no page to ask. */
static struct page_lacks user_page_lacks(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {.type = type, .config = config, .exclude_kernel = 1};
    int fd = event_site_open(&EVENT_SITE_SELF, &attr, -1);
    if (fd < 0)
        return (struct page_lacks){0};
    size_t size = (size_t)getpagesize();
    struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (page == MAP_FAILED)
        return (struct page_lacks){0};
    struct page_lacks lacks = {!page->cap_user_time, !page->cap_user_rdpmc};
    munmap(page, size);
    return lacks;
}

/* Only root can read the setting. */
static bool rdpmc_is_off(struct machine *machine, const char *pmu)
{
    char setting[8];
    if (machine_read(machine, setting, sizeof setting, PMU_FOLDER "/%s/rdpmc", pmu) == 0)
        return text_equal(setting, "0");
    return machine_is_live(machine) &&
           user_page_lacks(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS).counter;
}

static void check_user_reads(struct doctor *d)
{
    static const char name[] = "user-space-reads";
    static const char slow[] = "off, so libtacho makes a system call for each read";
    if (!d->core_count) {
        report(d, name, CHECK_OK, NULL, "do not apply without hardware counters");
        return;
    }
    const char *pmu = d->core_pmus[0]->name;
    bool arm = machine_cpu(d->machine)->vendor == CPU_ARM;
    int64_t arm_access = machine_sysctl(d->machine, "perf_user_access", -1);
    if (d->core_count > 1) {
        report(d, name, CHECK_OK, NULL, "do not apply to a CPU with several core types");
    } else if (user_page_lacks(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK).clock) {
        report(d, name, CHECK_LIMITED,
               "Run on a machine whose kernel keeps time by the CPU's own counter (a stable TSC).",
               "%s: user mode cannot read the kernel's clock, as in many virtual machines", slow);
    } else if (arm && arm_access < 0) {
        report(d, name, CHECK_LIMITED, "Use Linux 5.17 or later.", slow);
    } else if (arm && arm_access == 0) {
        report(d, name, CHECK_LIMITED, "sudo sysctl kernel.perf_user_access=1", slow);
    } else if (!arm && rdpmc_is_off(d->machine, pmu)) {
        char *remedy = text_format("echo 1 | sudo tee /sys/" PMU_FOLDER "/%s/rdpmc", pmu);
        report(d, name, CHECK_LIMITED, remedy, slow);
        free(remedy);
    } else {
        report(d, name, CHECK_OK, NULL, "on");
    }
}

static void check_open_files(struct doctor *d)
{
    enum { ENOUGH = 4096 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    bool few = limit.rlim_max < ENOUGH;
    report(d, "open-files", few ? CHECK_LIMITED : CHECK_OK,
           few ? "sudo prlimit --pid $$ --nofile=65536" : NULL,
           "up to %s; each event takes one for every CPU or attached thread",
           format_count(limit.rlim_max).text);
}

static void check_locked_memory(struct doctor *d)
{
    enum { USUAL_KB = 516 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    int64_t per_cpu = machine_sysctl(d->machine, "perf_event_mlock_kb", USUAL_KB);
    bool little = per_cpu < USUAL_KB && !d->privileges.sys_admin;
    report(d, "locked-memory", little ? CHECK_LIMITED : CHECK_OK,
           little ? "sudo sysctl kernel.perf_event_mlock_kb=516" : NULL,
           "%" PRId64 " KiB a CPU for sample buffers, and %s more", per_cpu,
           limit.rlim_cur == RLIM_INFINITY ? "any amount"
                                           : format_bytes((double)limit.rlim_cur).text);
}

static void check_sample_rate(struct doctor *d)
{
    enum { USUAL_FREQUENCY = 4000 };
    int64_t rate = machine_sysctl(d->machine, "perf_event_max_sample_rate", -1);
    bool low = rate < USUAL_FREQUENCY;
    if (rate >= 0)
        report(d, "sample-rate", low ? CHECK_LIMITED : CHECK_OK,
               low ? "sudo sysctl kernel.perf_event_max_sample_rate=100000" : NULL,
               "up to %s a second", format_count((uint64_t)rate).text);
}

static void check_kernel_symbols(struct doctor *d)
{
    /* Hidden addresses are all 0, but so are those of the first, per-CPU symbols. */
    enum { LINES = 2000 };
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[512];
    bool shown = false;
    for (int i = 0; symbols && !shown && i < LINES && fgets(line, sizeof line, symbols); i++)
        shown = line[0] == 'f';
    if (symbols)
        fclose(symbols);
    if (shown)
        report(d, "kernel-symbols", CHECK_OK, NULL, "readable");
    else
        report(
            d, "kernel-symbols", CHECK_LIMITED,
            "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
            "/proc/kallsyms hides its addresses from this user, so kernel functions have no names");
}

static void check_tracepoints(struct doctor *d)
{
    struct arena arena = {0};
    struct tracepoint *found;
    struct tacho_error error;
    if (tracepoints_match(d->machine, "sched", "*", &arena, &found, &error) < 0)
        report_error(d, "tracepoints", CHECK_LIMITED, &error);
    else
        report(d, "tracepoints", CHECK_OK, NULL, "readable");
    arena_free(&arena);
}

static void check_vendor_names(struct doctor *d)
{
    struct inventory inventory = {.machine = d->machine, .vendor = d->vendor};
    struct tacho_error error;
    int code = inventory_add_core(&inventory, &error);
    char *sources = text_copy("");
    VEC_EACH(event, &inventory.events)
        if (!strstr(sources, event->encoding.source))
            text_append(&sources, ", ", "%s", event->encoding.source);

    if (code < 0)
        report_error(d, "event-names", CHECK_LIMITED, &error);
    else if (d->vendor && d->vendor->gap)
        report(d, "event-names", CHECK_LIMITED, "Update the events folder.", "%s", d->vendor->gap);
    else if (!d->vendor && !pfm_library())
        report(d, "event-names", CHECK_LIMITED, "sudo apt-get install libpfm4",
               "libpfm4, which has the vendors' names, is not installed");
    else if (!d->vendor && !strstr(sources, "libpfm4") && !strstr(sources, "Pentium"))
        report(d, "event-names", CHECK_LIMITED, "Fetch an events folder, as the next check says.",
               "few beyond the generic and sysfs names: libpfm4 does not know this CPU");
    else
        report(d, "event-names", CHECK_OK, NULL, "%s from %s",
               format_count(inventory.events.len).text, sources);
    free(sources);
    inventory_free(&inventory);
}

/* Only Intel's files deepen top-down, so other CPUs miss little without a folder. */
static void check_events_folder(struct doctor *d)
{
    const struct cpu_identity *cpu = machine_cpu(d->machine);
    char *command = events_folder_command(cpu);
    if (d->catalog)
        report(d, "events-folder", CHECK_OK, NULL, "%s", catalog_folder(d->catalog));
    else if (cpu->vendor == CPU_INTEL)
        report(d, "events-folder", CHECK_LIMITED, command,
               "none, so top-down ends at level 2, and uncore events have only the kernel's names");
    else
        report(d, "events-folder", CHECK_OK, NULL, "none; for the vendor's events and metrics: %s",
               command);
    free(command);
}

void doctor_examine(struct doctor_report *report, struct machine *machine, struct catalog *catalog)
{
    static void (*const checks[])(struct doctor *) = {
        check_kernel,        check_cpu,          check_virtualisation, check_core_pmus,
        check_other_pmus,    check_vendor_names, check_events_folder,  check_system_call,
        check_seccomp,       check_paranoid,     check_capabilities,   check_watchdog,
        check_user_reads,    check_tracepoints,  check_kernel_symbols, check_open_files,
        check_locked_memory, check_sample_rate,
    };
    *report = (struct doctor_report){0};
    struct doctor doctor = {.report = report,
                            .machine = machine,
                            .catalog = catalog,
                            .vendor = catalog_names(catalog),
                            .privileges = privileges_of_self()};
    doctor.core_pmus = machine_core_pmus(machine, &doctor.core_count);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](&doctor);
}

void doctor_report_free(struct doctor_report *report)
{
    VEC_EACH(check, &report->checks) {
        free(check->finding);
        free(check->remedy);
    }
    VEC_FREE(&report->checks);
}
