#include "perfdata/features.h"

#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/tracepoint.h"

#define TRACING_MAGIC "\027\010\104tracing0.6"

void put_header_string(struct bytes *out, const char *text)
{
    put_u32(out, (uint32_t)roundup(strlen(text) + 1, HEADER_STRING_ALIGN));
    size_t start = out->len;
    put_string(out, text);
    put_padding(out, start, HEADER_STRING_ALIGN);
}

void described_events_free(struct described_events *events)
{
    VEC_EACH(event, &events->list)
        VEC_FREE(&event->ids);
    VEC_FREE(&events->list);
}

uint32_t described_attr_size(const struct described_events *events)
{
    uint32_t size = PERF_ATTR_SIZE_VER5; /* as in Linux 5.4 */
    VEC_EACH(event, &events->list)
        for (uint32_t i = size; i < sizeof event->attr; i++)
            if (((const uint8_t *)&event->attr)[i])
                size = roundup(i + 1, 8);
    return size;
}

void put_attr(struct bytes *out, const struct perf_event_attr *attr, uint32_t size)
{
    struct perf_event_attr copy = *attr;
    copy.size = size;
    void *room = memset(put_room(out, size), 0, size);
    memcpy(room, &copy, MIN(size, sizeof copy));
}

static void put_cpu_description(struct bytes *out, struct machine *machine)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256], *name = NULL;
    /* Up to the end of the first CPU: on a large machine the whole file is slow. */
    while (file && !name && fgets(line, sizeof line, file) && line[0] != '\n')
        if (text_starts_with(line, "model name"))
            name = strchr(line, ':');
    put_header_string(out, name ? text_trim(name + 1) : machine_cpu(machine)->id);
    if (file)
        fclose(file);
}

static void put_pmu_mappings(struct bytes *out, struct machine *machine)
{
    size_t count;
    struct pmu *const *pmus = machine_pmus(machine, &count);
    if (count)
        put_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_u32(out, pmus[i]->type);
        put_header_string(out, pmus[i]->name);
    }
}

static uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void put_clocks(struct features *features)
{
    struct timespec resolution, wall;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    put_u64(&features->section[FEATURE_CLOCKID], timespec_ns(resolution));

    struct bytes *out = &features->section[FEATURE_CLOCK_DATA];
    clock_gettime(CLOCK_REALTIME, &wall);
    put_u32(out, 1); /* version */
    put_u32(out, CLOCK_MONOTONIC);
    put_u64(out, timespec_ns(wall));
    put_u64(out, clock_now_ns());
}

void features_of_machine(struct features *features, struct machine *machine)
{
    struct bytes *section = features->section;
    struct utsname system;
    uname(&system);
    put_header_string(&section[FEATURE_HOSTNAME], system.nodename);
    put_header_string(&section[FEATURE_OSRELEASE], system.release);
    put_header_string(&section[FEATURE_ARCH], system.machine);
    put_header_string(&section[FEATURE_VERSION], "tacho " TACHO_VERSION_TEXT);
    put_u32(&section[FEATURE_NRCPUS], (uint32_t)get_nprocs_conf());
    put_u32(&section[FEATURE_NRCPUS], (uint32_t)cpus_count(machine_online_cpus(machine)));
    put_cpu_description(&section[FEATURE_CPUDESC], machine);

    struct sysinfo memory;
    sysinfo(&memory);
    put_u64(&section[FEATURE_TOTAL_MEM], (uint64_t)memory.totalram * memory.mem_unit / 1024);
    put_pmu_mappings(&section[FEATURE_PMU_MAPPINGS], machine);
    put_clocks(features);
}

void features_of_command_line(struct features *features, char *const *argv)
{
    /* A feature must fit in one record of a pipe. */
    enum { WORDS_SIZE_MAX = RECORD_SIZE_MAX - 4 * HEADER_STRING_ALIGN };
    struct bytes words = {0}, *out = &features->section[FEATURE_CMDLINE];
    uint32_t count = 0;
    for (; argv[count] && words.len + strlen(argv[count]) < WORDS_SIZE_MAX; count++)
        put_header_string(&words, argv[count]);
    if (argv[count]) {
        put_header_string(&words, "...");
        count++;
    }
    put_u32(out, count);
    put_bytes(out, words.at, words.len);
    VEC_FREE(&words);
}

static void put_event_descriptions(struct bytes *out, const struct described_events *events)
{
    uint32_t attr_size = described_attr_size(events);
    put_u32(out, (uint32_t)events->list.len);
    put_u32(out, attr_size);
    VEC_EACH(event, &events->list) {
        put_attr(out, &event->attr, attr_size);
        put_u32(out, (uint32_t)event->ids.len);
        put_header_string(out, event->name);
        put_bytes(out, event->ids.at, event->ids.len * sizeof *event->ids.at);
    }
}

static void put_groups(struct bytes *out, const struct described_events *events)
{
    struct bytes groups = {0};
    uint32_t count = 0;
    for (uint32_t first = 0, end; first < events->list.len; first = end) {
        for (end = first + 1; end < events->list.len && events->list.at[end].is_member;)
            end++;
        if (end - first == 1)
            continue;
        put_header_string(&groups, UNNAMED_GROUP);
        put_u32(&groups, first);
        put_u32(&groups, end - first);
        count++;
    }
    if (count)
        put_u32(out, count);
    put_bytes(out, groups.at, groups.len);
    VEC_FREE(&groups);
}

/* Takes over the text. */
static void put_tracing_file(struct bytes *out, char *text)
{
    put_u64(out, strlen(text));
    put_bytes(out, text, strlen(text));
    free(text);
}

static int put_tracing_header(struct bytes *out, struct machine *machine, struct tacho_error *error)
{
    put_string(out, TRACING_MAGIC);
    put_u8(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    put_u8(out, sizeof(long));
    put_u32(out, (uint32_t)getpagesize());
    static const char *const names[] = {"header_page", "header_event"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *text;
        int result = tracefs_read(machine, names[i], &text, error);
        if (result < 0)
            return result;
        put_string(out, names[i]);
        put_tracing_file(out, text);
    }
    return 0;
}

/* As a system with one event: readers do not mind that a system comes twice. */
static int put_tracepoint(struct bytes *out, const char *tracepoint, struct machine *machine,
                          struct tacho_error *error)
{
    char *text;
    int result = tracepoint_format(machine, tracepoint, &text, error);
    if (result < 0)
        return result;
    put_bytes(out, tracepoint, strcspn(tracepoint, ":"));
    put_u8(out, 0);
    put_u32(out, 1);
    put_tracing_file(out, text);
    return 0;
}

static int put_tracing_data(struct bytes *out, const struct described_events *events,
                            struct machine *machine, struct tacho_error *error)
{
    uint32_t count = 0;
    VEC_EACH(event, &events->list)
        count += event->tracepoint != NULL;
    if (!count)
        return 0;
    int result = put_tracing_header(out, machine, error);
    put_u32(out, 0); /* ftrace's own events */
    put_u32(out, count);
    VEC_EACH(event, &events->list)
        if (event->tracepoint && result == 0)
            result = put_tracepoint(out, event->tracepoint, machine, error);
    put_u32(out, 0); /* kallsyms */
    put_u32(out, 0); /* printk formats */
    put_u64(out, 0); /* saved command lines */
    return result;
}

int features_of_events(struct features *features, const struct described_events *events,
                       struct machine *machine, struct tacho_error *error)
{
    put_event_descriptions(&features->section[FEATURE_EVENT_DESC], events);
    put_groups(&features->section[FEATURE_GROUP_DESC], events);
    return put_tracing_data(&features->section[FEATURE_TRACING_DATA], events, machine, error);
}

void features_add_build_id(struct features *features, const char *path, bool in_kernel,
                           const uint8_t *id, uint8_t size)
{
    struct build_id_entry entry = {.pid = -1, .size = size};
    entry.header.misc =
        MISC_BUILD_ID_SIZE | (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    entry.header.size = (uint16_t)(sizeof entry + roundup(strlen(path) + 1, HEADER_STRING_ALIGN));
    memcpy(entry.bytes, id, size);

    struct bytes *out = &features->section[FEATURE_BUILD_ID];
    put_bytes(out, &entry, sizeof entry);
    size_t start = out->len;
    put_string(out, path);
    put_padding(out, start, HEADER_STRING_ALIGN);
}

void features_copy(struct features *to, const struct features *from)
{
    for (size_t i = 0; i < FEATURE_BITS; i++)
        put_bytes(&to->section[i], from->section[i].at, from->section[i].len);
}

void features_free(struct features *features)
{
    for (size_t i = 0; i < FEATURE_BITS; i++)
        VEC_FREE(&features->section[i]);
}
