#include "push/uploads.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/profile/pprof.h"
#include "profile/load.h"

/* Within Pyroscope's default limits: 16,000 samples in a profile, and 2 MB at once. */
enum { PART_SAMPLES_MAX = 16000, PART_SIZE_MAX = 1 << 20 };

/* A tally, with only what Pyroscope keeps apart. Equal texts are at one address. */
struct row {
    uint32_t event;
    const char *cgroup; /* or NULL */
    struct pprof_sample sample;
};

struct thread_labels {
    const char *cgroup, *comm;
};

static void learn_cgroup(void *known, const struct cgroup_record *cgroup)
{
    cgroup_paths_add(known, cgroup->id, cgroup->path);
}

static void scan_for_new_cgroups(struct cgroup_paths *known, const struct profile *profile)
{
    VEC_EACH(thread, &profile->threads) {
        if (thread->cgroup && !cgroup_paths_find(known, thread->cgroup)) {
            cgroup_paths_scan(known);
            return;
        }
    }
}

/* Each value of a label is a series to the server, which takes only so many: kworker/3:1 and
 * pool-2-thread-17 lose their numbers. */
static const char *without_numbers(struct profile *profile, const char *comm)
{
    char *name = text_copy_n(comm, strcspn(comm, "/") ?: strlen(comm)), *to = name;
    for (const char *from = name; *from;) {
        size_t number = strchr("-_#: ", *from) ? strspn(from + 1, "0123456789") : 0;
        if (number)
            from += 1 + number;
        else
            *to++ = *from++;
    }
    *to = '\0';
    const char *kept = profile_keep_text(profile, name);
    free(name);
    return kept;
}

/* The samples that tacho makes itself, of old waits and unsampled time, name no cgroup. They take
 * that of their process, or the only one there is. */
static struct thread_labels *label_threads(struct profile *profile,
                                           const struct cgroup_paths *known)
{
    struct map by_pid = {0};
    uint64_t only = 0;
    VEC_EACH(thread, &profile->threads) {
        if (!thread->cgroup)
            continue;
        *map_at(&by_pid, thread->pid) = thread->cgroup;
        only = !only || only == thread->cgroup ? thread->cgroup : UINT64_MAX;
    }
    struct thread_labels *labels = allocate(profile->threads.len, sizeof *labels);
    for (size_t i = 0; i < profile->threads.len; i++) {
        const struct profile_thread *thread = &profile->threads.at[i];
        uint64_t cgroup = thread->cgroup ?: *map_at(&by_pid, thread->pid) ?: only;
        labels[i] = (struct thread_labels){cgroup_paths_find(known, cgroup),
                                           without_numbers(profile, thread->comm)};
    }
    map_free(&by_pid);
    return labels;
}

static int compare_series(const struct row *a, const struct row *b)
{
    return COMPARE(a->event, b->event) ?: COMPARE((uintptr_t)a->cgroup, (uintptr_t)b->cgroup);
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return compare_series(a, b) ?: COMPARE(a->sample.stack, b->sample.stack)
               ?: COMPARE((uintptr_t)a->sample.comm, (uintptr_t)b->sample.comm)
                  ?: COMPARE((uintptr_t)a->sample.region, (uintptr_t)b->sample.region);
}

/* One for each tally, in order. With the idle task's, every machine would seem to be always busy.
 */
static struct row *sorted_rows(struct profile *profile, const struct cgroup_paths *known,
                               size_t *count)
{
    struct thread_labels *labels = label_threads(profile, known);
    struct row *rows = allocate(profile->tallies.len, sizeof *rows), *row = rows;
    VEC_EACH(tally, &profile->tallies) {
        const struct profile_thread *thread = &profile->threads.at[tally->thread];
        if (thread->tid == 0 ||
            (thread->tid == PROFILE_NONE && text_equal(thread->comm, UNSAMPLED_NAME)))
            continue;
        const char *region =
            tally->region == PROFILE_NONE ? NULL : profile->regions.at[tally->region].name;
        *row++ = (struct row){tally->event,
                              labels[tally->thread].cgroup,
                              {tally->stack, labels[tally->thread].comm, region, tally->weight}};
    }
    *count = (size_t)(row - rows);
    qsort(rows, *count, sizeof *rows, compare_rows);
    free(labels);
    return rows;
}

/* Grafana knows "cpu" and "wall". Pyroscope refuses a type with a hyphen, and reads a colon as the
 * end of one. */
static char *type_of(const struct profile *profile, uint32_t event)
{
    const struct profile_event *events = profile->events.at;
    uint32_t clock = 0;
    while (clock < profile->events.len && (!events[clock].in_ns || events[clock].has_waits))
        clock++;
    return events[event].is_wall_time ? text_copy("wall")
           : event == clock           ? text_copy("cpu")
                                      : plain_name(events[event].name, "");
}

static void add_series(struct uploads *uploads, const struct upload_context *context,
                       const struct profile *profile, const struct row *rows, size_t count)
{
    VEC(struct pprof_sample) samples = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && compare_rows(&rows[i - 1], &rows[i]) == 0)
            weight_add(&samples.at[samples.len - 1].weight, rows[i].sample.weight);
        else
            VEC_PUSH(&samples, rows[i].sample);
    }
    const struct profile_recording *window = profile->recordings.at;
    char *type = type_of(profile, rows->event);
    struct pprof_series series = {rows->event, type, window->date_ns, PART_SIZE_MAX};
    uint64_t from = window->date_ns / NS_PER_S;
    for (size_t done = 0; done < samples.len;) {
        struct upload upload = {
            .series = series_name(context->labels, window->host, context->service, rows->cgroup),
            .from = from,
            .until = MAX((window->date_ns + window->length_ns) / NS_PER_S, from + 1)};
        done += pprof_put_series(&upload.pprof, profile, &series, samples.at + done,
                                 MIN(samples.len - done, PART_SAMPLES_MAX));
        VEC_PUSH(&uploads->list, upload);
        series.time_ns += NS_PER_MS; /* parts of one time could pass for copies of each other */
    }
    free(type);
    VEC_FREE(&samples);
}

/* Waits go up only as part of wall time. */
static bool is_wanted(const struct profile_event *event, enum wait_reading reading)
{
    return reading == WAITS_IN_WALL_TIME ? event->is_wall_time : !event->has_waits;
}

static void add_profile(struct uploads *uploads, struct upload_context *context,
                        struct profile *profile, enum wait_reading reading)
{
    scan_for_new_cgroups(&context->cgroups, profile);
    size_t count;
    struct row *rows = sorted_rows(profile, &context->cgroups, &count);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && compare_series(&rows[first], &rows[next]) == 0)
            next++;
        if (is_wanted(&profile->events.at[rows[first].event], reading))
            add_series(uploads, context, profile, rows + first, next - first);
    }
    free(rows);
}

int uploads_of_window(struct uploads *uploads, struct upload_context *context, const char *path,
                      struct tacho_error *error)
{
    struct load_options options = {
        .replay = {.force = true, .on_cgroup = learn_cgroup, .cgroup_context = &context->cgroups},
        .profile = {.naming = {.inlines = true, .lines = true, .style = NAME_PLAIN},
                    .waits = WAITS_CHARGED}};
    for (;; options.profile.waits = WAITS_IN_WALL_TIME) {
        struct profile profile;
        int result = profile_load(&profile, &path, 1, &options, error);
        if (result == 0)
            add_profile(uploads, context, &profile, options.profile.waits);
        bool has_wall_time = profile.has_waits && options.profile.waits == WAITS_CHARGED;
        profile_free(&profile);
        if (result < 0 || !has_wall_time)
            return result;
    }
}

void uploads_free(struct uploads *uploads)
{
    VEC_EACH(upload, &uploads->list) {
        free(upload->series);
        VEC_FREE(&upload->pprof);
    }
    VEC_FREE(&uploads->list);
}
