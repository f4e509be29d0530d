#include "stat/measure/regions.h"

#include "base/text.h"
#include "support/memory.h"

/* A function is listed in every run, called or not, so it is the one that keeps a shared name. */
static char *name_apart(const char *name, const struct measure_options *options)
{
    for (size_t i = 0; i < options->function_count; i++)
        if (text_equal(name, options->functions[i]))
            return text_format("%s (region)", name);
    return text_copy(name);
}

static void take_times(struct result_region *region, const struct region_result *from)
{
    const struct region_count *time = &from->thread_time;
    if (reading_has_value(&from->wall.inclusive))
        region->elapsed_ns = (double)from->wall.inclusive.value;
    region->thread_ns = (double)time->inclusive.value;
    region->exclusive_ns = (double)time->exclusive;
    region->min_ns = (double)time->min;
    region->max_ns = (double)time->max;
    region->mean_end_ns = from->mean_end_ns;
    if (from->threads > 1) {
        region->thread_min_ns = (double)time->least;
        region->thread_max_ns = (double)time->most;
    }
}

static struct result_region *add_region(const struct region_result *from,
                                        const struct measure_options *options,
                                        struct result *result)
{
    const struct event_list *events = options->events;
    char *name = name_apart(from->name, options);
    struct result_region *region = result_add_region(result, name, from->calls);
    free(name);
    if (reading_has_value(&from->thread_time.inclusive))
        take_times(region, from);
    region->threads = (double)from->threads;
    region->whole_process = from->whole_process;
    region->others_ran = from->others_ran;
    region->cpu = from->cpu;
    region->moved = from->moved;
    VEC_EACH(event, &events->events) {
        const struct region_count *count = &from->counts[event - events->events.at];
        struct result_event *shown =
            result_add_event(&region->counts, event->name, event->unit, count->inclusive);
        shown->scale = event->scale;
        if (!reading_has_value(&count->inclusive))
            continue;
        shown->exclusive = (double)count->exclusive;
        shown->min = (double)count->min;
        shown->max = (double)count->max;
        if (count->summed != count->inclusive.value)
            shown->summed = (double)count->summed;
        if (from->threads > 1) {
            shown->thread_min = (double)count->least;
            shown->thread_max = (double)count->most;
        }
    }
    return region;
}

static void make_up(const struct region_snapshot *snapshot, pid_t tid, struct result_counts *counts)
{
    for (size_t i = 0; i < counts->events.len; i++)
        region_snapshot_make_up(snapshot, tid, i, &counts->events.at[i].reading);
}

/* Intervals, CPUs and functions could not be given back what a thread's regions took. */
bool regions_may_come_first(const struct measure_options *options)
{
    return !options->interval_ns && !options->function_count &&
           !target_is_cpu_wide(&options->run->target);
}

void regions_report(const struct channel *channel, const struct measure_options *options,
                    struct result *result)
{
    struct region_snapshot snapshot = {0};
    if (channel_snapshot(channel, &snapshot) < 0)
        out_of_memory();
    make_up(&snapshot, 0, &result->counts);
    VEC_EACH(part, &result->parts)
        if (part->kind == PART_THREAD && strchr(part->name, '-'))
            make_up(&snapshot, (pid_t)strtol(strrchr(part->name, '-') + 1, NULL, 10),
                    &part->counts);
    VEC_EACH(sum, &snapshot.regions) {
        add_region(sum, options, result);
        VEC_EACH(own, &snapshot.threads)
            if (options->per_thread && text_equal(own->name, sum->name))
                add_region(own, options, result)->thread =
                    text_format("%.*s-%d", (int)sizeof own->comm, own->comm, own->tid);
    }
    VEC_EACH(note, &snapshot.notes) {
        char *subject = name_apart(note->subject, options);
        notes_add_on(&result->notes, note->weight, note->key, subject, "%s", note->text);
        free(subject);
    }
    region_snapshot_free(&snapshot);
}
