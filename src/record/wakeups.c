#include "record/wakeups.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "event/open.h"
#include "event/tracepoint.h"
#include "perfdata/extras.h"
#include "perfdata/fields.h"
#include "run/target/threads.h"
#include "support/memory.h"

#define WAKEUP_TRACEPOINT "sched:sched_waking"
#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode */

enum {
    WAKER_STACK_MAX = 16 << 10,
    RANGES_MAX = 120,       /* a filter must fit in a page */
    IDS_TO_SPARE = 1000000, /* with so many left, the kernel will not soon use old ids again */
};

static int find_wakee_field(struct machine *machine, uint32_t *offset, struct tacho_error *error)
{
    char *format;
    int status = tracepoint_format(machine, WAKEUP_TRACEPOINT, &format, error);
    if (status < 0)
        return status;
    struct trace_layout layout = trace_layout_parse(cursor_over(format, strlen(format)));
    const struct trace_field *field = trace_layout_find(&layout, "pid");
    *offset = field ? field->offset : 0;
    trace_layout_free(&layout);
    free(format);
    return *offset ? 0 : fail_with(error, -ENOENT, WAKEUP_TRACEPOINT " has no field pid");
}

int wakeup_event_make(struct sampled_event *event, uint32_t *wakee_at,
                      const struct sampled_event *waits, struct machine *machine,
                      struct tacho_error *error)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE) {
        error_describe(error, -ENOTSUP, "the kernel names a woken thread by its id on the host");
        error_remedy(error, "Record from the host, or start the container with --pid=host.");
        return -ENOTSUP;
    }
    struct arena arena = {0};
    struct tracepoint *found;
    int count = tracepoints_match(machine, "sched", "sched_waking", &arena, &found, error);
    uint64_t id = count > 0 ? found->id : 0;
    arena_free(&arena);
    if (count <= 0)
        return count ?: fail_with(error, -ENOENT, "this kernel has no " WAKEUP_TRACEPOINT);

    *event = *waits;
    event->is_off_cpu = false;
    event->tracepoint = WAKEUP_TRACEPOINT;
    event->encoding.name = WAKEUP_EVENT;
    event->encoding.pmu_name = "tracepoint";
    struct perf_event_attr *attr = &event->encoding.attr;
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = id;
    attr->context_switch = false;
    attr->sample_type |= PERF_SAMPLE_RAW;
    attr->sample_stack_user = MIN(attr->sample_stack_user, WAKER_STACK_MAX);
    return find_wakee_field(machine, wakee_at, error);
}

/* Ids that are, or will for long be, of no thread that is followed. */
struct id_range {
    pid_t first, last;
    size_t threads;
};

static int lowest_id_first(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static int fullest_first(const void *a, const void *b)
{
    return COMPARE(((const struct id_range *)b)->threads, ((const struct id_range *)a)->threads);
}

/* Free ids below this will stay free. */
static int64_t last_spent_id(void)
{
    int64_t last, most;
    return file_read_number(&last, "/proc/sys/kernel/ns_last_pid") == 0 &&
                   file_read_number(&most, "/proc/sys/kernel/pid_max") == 0 &&
                   most - last > IDS_TO_SPARE
               ? last
               : 0;
}

static void list_threads(const struct run_sites *sites, struct id_list *all, struct map *followed)
{
    struct map processes = {0};
    VEC_EACH(site, &sites->list)
        map_at(&processes, (uint64_t)site->pid);
    struct id_list everyone = {0};
    all_processes(&everyone);
    VEC_EACH(pid, &everyone.ids) {
        size_t first = all->ids.len;
        threads_of(*pid, all);
        for (size_t i = first; map_find(&processes, (uint64_t)*pid) && i < all->ids.len; i++)
            map_at(followed, (uint64_t)all->ids.at[i]);
    }
    VEC_SORT(&all->ids, lowest_id_first);
    VEC_FREE(&everyone.ids);
    map_free(&processes);
}

static char *wakeup_filter(const struct run_sites *sites)
{
    char *filter = text_copy("!(comm ~ \"tacho-*\")"); /* tacho's threads wake for each record */
    if (sites->list.at->pid < 0)
        return filter;
    struct id_list all = {0};
    struct map followed = {0};
    int64_t spent = last_spent_id();
    list_threads(sites, &all, &followed);

    VEC(struct id_range) ranges = {0};
    struct id_range *open = NULL;
    VEC_EACH(tid, &all.ids) {
        if (map_find(&followed, (uint64_t)*tid)) {
            open = NULL;
        } else if (open && (*tid == open->last + 1 || *tid <= spent)) {
            *open = (struct id_range){open->first, *tid, open->threads + 1};
        } else {
            VEC_PUSH(&ranges, {*tid, *tid, 1});
            open = &ranges.at[ranges.len - 1];
        }
    }
    VEC_SORT(&ranges, fullest_first);
    for (size_t i = 0; i < MIN(ranges.len, RANGES_MAX); i++)
        text_append(&filter, "&&", "(pid<%d||pid>%d)", ranges.at[i].first, ranges.at[i].last);
    VEC_FREE(&ranges);
    VEC_FREE(&all.ids);
    map_free(&followed);
    return filter;
}

int wakeup_event_open(struct encoding *encoding, struct machine *machine,
                      const struct run_sites *sites, struct rings *rings, struct fd_list *list,
                      struct tacho_error *error)
{
    char *filter = wakeup_filter(sites);
    int result = 0;
    const struct cpus *online = machine_online_cpus(machine);
    CPUS_EACH(cpu, online) {
        struct event_site site = {.tid = -1, .cpu = cpu, .cgroup_fd = -1};
        int fd = result = event_open(machine, encoding, &site, -1, &(unsigned){0}, error);
        if (fd < 0)
            break;
        VEC_PUSH(&list->fds, fd);
        result = ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0
                     ? fail_system(error, -errno, "the kernel refuses to filter wakeups")
                     : rings_attach(rings, RING_SAMPLES, cpu, fd, error);
        if (result < 0)
            break;
    }
    free(filter);
    return result;
}
