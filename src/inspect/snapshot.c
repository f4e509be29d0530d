#include "inspect/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "event/tracepoint.h"
#include "stat/metric/context.h"
#include "support/memory.h"

struct snapshot {
    struct machine *machine;
    int root;
    int code; /* of the first failure */
};

/* Creates the file and the folders above it, following no link. */
static int create(int root, char *path)
{
    int folder = dup(root);
    const char *name = strsep(&path, "/");
    for (; path && folder >= 0; name = strsep(&path, "/")) {
        bool exists = mkdirat(folder, name, 0777) == 0 || errno == EEXIST;
        int inner = exists ? openat(folder, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
        close(folder);
        folder = inner;
    }
    int fd = folder < 0 ? -1 : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int code = -errno;
    close_fd(&folder);
    return fd < 0 ? code : fd;
}

PRINTF(3, 4) static void save(struct snapshot *s, const char *value, const char *path_format, ...)
{
    if (s->code < 0)
        return;
    va_list args;
    va_start(args, path_format);
    char *path = text_vformat(path_format, args);
    va_end(args);
    int fd = create(s->root, path);
    s->code = fd < 0 ? fd : dprintf(fd, "%s\n", value) < 0 ? -errno : 0;
    close_fd(&fd);
    free(path);
}

static void copy_file(struct snapshot *s, const char *folder, const char *name)
{
    char value[4096];
    if (machine_read(s->machine, value, sizeof value, "%s/%s", folder, name) == 0)
        save(s, value, "%s/%s", folder, name);
}

static void save_pmu(struct snapshot *s, const char *name)
{
    static const char *const files[] = {"type", "cpus", "cpumask", "alias", "rdpmc"};
    static const char *const folders[] = {"format", "events", "caps"};
    char *pmu = text_format(PMU_FOLDER "/%s", name);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        copy_file(s, pmu, files[i]);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *folder = text_format("%s/%s", pmu, folders[i]);
        struct folder_listing listing = machine_list(s->machine, "%s", folder);
        for (size_t j = 0; j < listing.count; j++)
            copy_file(s, folder, listing.names[j]);
        free(folder);
    }
    free(pmu);
}

static void save_cpus(struct snapshot *s)
{
    static const char *const files[] = {"online", "present", "smt/active"};
    static const char *const topology[] = {"physical_package_id", "die_id", "core_id",
                                           "thread_siblings_list"};
    save(s, machine_cpu(s->machine)->id, "cpuid");
    char hertz[32];
    snprintf(hertz, sizeof hertz, "%.0f", context_tsc_hertz(s->machine));
    if (!isnan(context_tsc_hertz(s->machine)))
        save(s, hertz, "tsc_hertz");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        copy_file(s, "devices/system/cpu", files[i]);
    CPUS_EACH(cpu, machine_online_cpus(s->machine)) {
        char *folder = text_format("devices/system/cpu/cpu%d/topology", cpu);
        for (size_t i = 0; i < COUNT_OF(topology); i++)
            copy_file(s, folder, topology[i]);
        free(folder);
    }
}

static void save_sysctls(struct snapshot *s)
{
    static const char *const names[] = {
        "perf_event_paranoid", "perf_event_max_sample_rate", "perf_event_max_stack",
        "perf_event_mlock_kb", "perf_user_access",           "nmi_watchdog",
        "kptr_restrict",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int64_t number = machine_sysctl(s->machine, names[i], INT64_MIN);
        char value[32];
        snprintf(value, sizeof value, "%" PRId64, number);
        if (number != INT64_MIN)
            save(s, value, "proc/sys/kernel/%s", names[i]);
    }
}

static void save_tracepoints(struct snapshot *s)
{
    struct arena arena = {0};
    struct tracepoint *all;
    int count = tracepoints_match(s->machine, "*", "*", &arena, &all, NULL);
    for (int i = 0; i < count; i++) {
        const char *name = all[i].name, *colon = strchr(name, ':');
        char id[32];
        snprintf(id, sizeof id, "%" PRIu64, all[i].id);
        save(s, id, "kernel/tracing/events/%.*s/%s/id", (int)(colon - name), name, colon + 1);
    }
    arena_free(&arena);
}

int snapshot_save(struct machine *machine, const char *folder, struct tacho_error *error)
{
    if (mkdir(folder, 0777) < 0 && errno != EEXIST)
        return fail_system(error, -errno, "cannot make the folder %s", folder);
    if (folder_list(machine_arena(machine), folder).count) {
        int code = fail_with(error, -ENOTEMPTY, "%s is not empty", folder);
        error_remedy(error, "Name a new folder, so that two machines are not mixed up.");
        return code;
    }
    struct snapshot s = {.machine = machine,
                         .root = open(folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (s.root < 0)
        return fail_system(error, -errno, "cannot save into %s", folder);

    size_t count;
    struct pmu *const *pmus = machine_pmus(machine, &count);
    for (size_t i = 0; i < count; i++)
        save_pmu(&s, pmus[i]->name);
    save_cpus(&s);
    save_sysctls(&s);
    save_tracepoints(&s);
    close(s.root);
    return s.code < 0 ? fail_system(error, s.code, "cannot save into %s", folder) : 0;
}
