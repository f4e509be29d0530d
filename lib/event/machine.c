#include "event/machine.h"

#include <dirent.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

struct pmu_set {
    struct pmu **at;
    size_t count;
    bool known;
};

struct machine {
    const char *folder; /* NULL for this machine */
    struct arena arena;
    uint64_t stale_ns; /* when CPUs and PMUs may have come or gone, if it is borrowed */

    bool cpu_known, online_known;
    struct cpu_identity cpu;
    struct cpus online;

    struct folder_listing pmu_names;
    struct pmu **pmus_read; /* by the place of their names */
    struct pmu_set pmus, core_pmus;

    const char *tracefs;
    int tracefs_fd;
};

int machine_open(struct machine **machine, const char *folder, struct tacho_error *error)
{
    struct machine *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory(error);
    made->tracefs_fd = -1;
    if (folder) {
        made->folder = arena_text(&made->arena, folder, strlen(folder));
        int code = 0;
        if (!made->folder) {
            code = fail_no_memory(error);
        } else if (!machine_list(made, PMU_FOLDER).count) {
            code =
                fail_with(error, -ENOENT, "%s describes no machine: it has no " PMU_FOLDER, folder);
            error_remedy(error,
                         "Make such a folder on that machine with: tacho doctor --snapshot DIR");
        }
        if (code < 0) {
            machine_close(made);
            return code;
        }
    }
    *machine = made;
    return 0;
}

void machine_close(struct machine *machine)
{
    if (!machine)
        return;
    close_fd(&machine->tracefs_fd);
    arena_free(&machine->arena);
    free(machine);
}

static struct machine *spare;

int machine_borrow(struct machine **machine, struct tacho_error *error)
{
    enum { FRESH_NS = 100000000 };
    *machine = __atomic_exchange_n(&spare, NULL, __ATOMIC_ACQUIRE);
    if (*machine && clock_now_ns() < (*machine)->stale_ns)
        return 0;
    machine_close(*machine);
    int code = machine_open(machine, NULL, error);
    if (code == 0)
        (*machine)->stale_ns = clock_now_ns() + FRESH_NS;
    return code;
}

/* One that holds a descriptor, or whose call failed and so may have missed a fact, is not kept. */
void machine_give_back(struct machine *machine, int outcome)
{
    bool is_sound = outcome >= 0 && !machine->tracefs && !machine->arena.exhausted;
    machine_close(is_sound ? __atomic_exchange_n(&spare, machine, __ATOMIC_ACQ_REL) : machine);
}

bool machine_is_live(const struct machine *machine)
{
    return !machine->folder;
}

const char *machine_root(const struct machine *machine)
{
    return machine->folder ?: "/sys";
}

struct arena *machine_arena(struct machine *machine)
{
    return &machine->arena;
}

int machine_read(const struct machine *machine, char *value, size_t size, const char *path_format,
                 ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    return file_read_value(value, size, "%s/%s", machine_root(machine), path);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct folder_listing folder_list(struct arena *arena, const char *path)
{
    struct folder_listing listing = {0};
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0) {
        arena->exhausted |= errno == ENOMEM;
        return listing;
    }
    listing.names = arena_allocate(arena, (size_t)count * sizeof *listing.names);
    for (int i = 0; i < count; i++) {
        const char *name = arena_text(arena, entries[i]->d_name, strlen(entries[i]->d_name));
        if (listing.names && name)
            listing.names[listing.count++] = name;
        free(entries[i]);
    }
    free(entries);
    return listing;
}

struct folder_listing machine_list(struct machine *machine, const char *path_format, ...)
{
    char path[PATH_MAX];
    size_t used = (size_t)snprintf(path, sizeof path, "%s/", machine_root(machine));
    if (used >= sizeof path)
        return (struct folder_listing){0};
    va_list args;
    va_start(args, path_format);
    vsnprintf(path + used, sizeof path - used, path_format, args);
    va_end(args);
    return folder_list(&machine->arena, path);
}

int64_t machine_sysctl(const struct machine *machine, const char *name, int64_t otherwise)
{
    int64_t value;
    int code = file_read_number(&value, "%s/proc/sys/kernel/%s", machine->folder ?: "", name);
    return code < 0 ? otherwise : value;
}

const struct cpu_identity *machine_cpu(struct machine *machine)
{
    struct cpu_identity *cpu = &machine->cpu;
    if (machine->cpu_known)
        return cpu;
    machine->cpu_known = true;
    if (machine->folder)
        machine_read(machine, cpu->id, sizeof cpu->id, "cpuid");
    else
        cpu_identity_ask(cpu);
    if (!cpu->id[0])
        machine_read(machine, cpu->id, sizeof cpu->id,
                     "devices/system/cpu/cpu%d/regs/identification/midr_el1",
                     cpus_next(machine_online_cpus(machine), 0));
    cpu_identity_parse(cpu);
    return cpu;
}

const struct cpus *machine_online_cpus(struct machine *machine)
{
    if (machine->online_known)
        return &machine->online;
    machine->online_known = true;
    char text[4096];
    if (machine_read(machine, text, sizeof text, "devices/system/cpu/online") == 0 &&
        cpus_parse(&machine->online, text))
        return &machine->online;

    /* A chroot may have no /sys. */
    long count = machine->folder ? 1 : sysconf(_SC_NPROCESSORS_CONF);
    machine->online = (struct cpus){0};
    for (int cpu = 0; cpu < MIN(count, CPUS_MAX); cpu++)
        cpus_add(&machine->online, cpu);
    return &machine->online;
}

bool machine_has_smt(struct machine *machine)
{
    char text[8];
    return machine_read(machine, text, sizeof text, "devices/system/cpu/smt/active") == 0 &&
           text_equal(text, "1");
}

bool machine_siblings(struct machine *machine, int cpu, struct cpus *siblings)
{
    char text[256];
    return machine_read(machine, text, sizeof text,
                        "devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu) == 0 &&
           cpus_parse(siblings, text);
}

static size_t list_pmus(struct machine *machine)
{
    if (!machine->pmus_read) {
        machine->pmu_names = machine_list(machine, PMU_FOLDER);
        machine->pmus_read =
            arena_allocate(&machine->arena, machine->pmu_names.count * sizeof(struct pmu *));
    }
    return machine->pmus_read ? machine->pmu_names.count : 0;
}

static struct pmu *pmu_at(struct machine *machine, size_t place)
{
    if (!machine->pmus_read[place])
        machine->pmus_read[place] = pmu_read(machine, machine->pmu_names.names[place]);
    return machine->pmus_read[place];
}

/* A server has hundreds of PMUs, and a run with generic events should not read them all. */
static bool is_core_pmu(const struct machine *machine, const char *name)
{
    char cpus[8];
    return text_equal(name, "cpu") ||
           (!text_starts_with(name, "uncore_") &&
            machine_read(machine, cpus, sizeof cpus, PMU_FOLDER "/%s/cpus", name) == 0);
}

static struct pmu *const *gather_pmus(struct machine *machine, struct pmu_set *set, bool only_core,
                                      size_t *count)
{
    if (!set->known) {
        set->known = true;
        size_t listed = list_pmus(machine);
        set->at = arena_allocate(&machine->arena, listed * sizeof(struct pmu *));
        for (size_t i = 0; set->at && i < listed; i++) {
            if (only_core && !is_core_pmu(machine, machine->pmu_names.names[i]))
                continue;
            struct pmu *pmu = pmu_at(machine, i);
            if (pmu && (pmu->core || !only_core))
                set->at[set->count++] = pmu;
        }
    }
    *count = set->count;
    return set->at;
}

struct pmu *const *machine_pmus(struct machine *machine, size_t *count)
{
    return gather_pmus(machine, &machine->pmus, false, count);
}

struct pmu *const *machine_core_pmus(struct machine *machine, size_t *count)
{
    return gather_pmus(machine, &machine->core_pmus, true, count);
}

bool machine_is_hybrid(struct machine *machine)
{
    size_t count;
    machine_core_pmus(machine, &count);
    return count > 1;
}

struct pmu *machine_pmu(struct machine *machine, const char *name)
{
    size_t listed = list_pmus(machine);
    for (size_t i = 0; i < listed; i++)
        if (strcasecmp(machine->pmu_names.names[i], name) == 0)
            return pmu_at(machine, i);
    return NULL;
}

/* A mount that is attached nowhere: no other process sees it, and it ends with its descriptor. */
static int mount_tracefs_privately(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int fd = -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return fd;
}

const char *machine_tracefs(struct machine *machine, int *code)
{
    static const char *const places[] = {"kernel/tracing", "kernel/debug/tracing"};
    *code = -ENOENT;
    for (size_t i = 0; !machine->tracefs && i < COUNT_OF(places); i++) {
        char events[PATH_MAX];
        snprintf(events, sizeof events, "%s/%s/events", machine_root(machine), places[i]);
        if (eaccess(events, R_OK | X_OK) == 0)
            machine->tracefs =
                arena_format(&machine->arena, "%s/%s", machine_root(machine), places[i]);
        else if (errno == EACCES && i == 0)
            *code = -EACCES;
    }
    if (!machine->tracefs && !machine->folder && machine->tracefs_fd < 0) {
        machine->tracefs_fd = mount_tracefs_privately();
        if (machine->tracefs_fd >= 0)
            machine->tracefs =
                arena_format(&machine->arena, "/proc/self/fd/%d", machine->tracefs_fd);
    }
    return machine->tracefs;
}
