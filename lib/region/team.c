#include "region/team.h"

#define WALL_TIME SIZE_MAX

struct team {
    const struct region_result *threads;
    size_t count;
};

static const struct region_count *column_of(const struct region_result *result, size_t event)
{
    return event == WALL_TIME ? &result->wall : &result->counts[event];
}

static void find_extremes(struct region_count *sum, struct team team, size_t event)
{
    sum->least = UINT64_MAX;
    for (size_t i = 0; i < team.count; i++) {
        const struct tacho_reading *own = &column_of(&team.threads[i], event)->inclusive;
        if (reading_has_value(own)) {
            sum->least = MIN(sum->least, own->value);
            sum->most = MAX(sum->most, own->value);
        }
    }
    sum->least = MIN(sum->least, sum->most);
}

static void shrink(struct region_count *count, uint64_t part, uint64_t whole)
{
    if (part >= whole)
        return;
    count->inclusive.value = MAX(scale_count(count->inclusive.value, part, whole), count->most);
    count->inclusive.raw = scale_count(count->inclusive.raw, part, whole);
    count->exclusive = scale_count(count->exclusive, part, whole);
}

/* Calls that never ended, and tacho's own work, have been credited too: the sum is the limit. */
static void count_once(struct region_count *count)
{
    shrink(count, count->once, count->inclusive.raw);
}

/* Processes read the package through counters of their own, so only their times tell how much they
 * saw twice. */
static void share_among_processes(struct region_count *count, const struct region_result *sum)
{
    uint64_t wall_ns = sum->wall.inclusive.value;
    if (sum->process_wall_ns <= wall_ns + wall_ns / 100 || !reading_has_value(&count->inclusive))
        return;
    shrink(count, wall_ns, sum->process_wall_ns);
    count->inclusive.status = TACHO_SCALED;
}

/* It is at least the time of any one thread, and at least what was credited beyond doubt. */
static bool is_wall_time_known(const struct region_result *sum)
{
    uint64_t shown = sum->wall.inclusive.value;
    uint64_t least = MAX(sum->wall.most, saturating_subtract(sum->wall.once, sum->doubtful_ns));
    return least >= shown - shown / 100;
}

static void make_unknown(struct region_count *count)
{
    *count = (struct region_count){.inclusive = {.status = TACHO_NOT_COUNTED}};
}

static bool is_alone_in_process(const struct region_result *thread, struct team team)
{
    for (const struct region_result *other = team.threads; other < team.threads + team.count;
         other++)
        if (other != thread && other->pid == thread->pid)
            return false;
    return true;
}

void team_sum_up(struct region_result *sum, const struct region_result *threads, size_t count,
                 const struct region_event *events, size_t event_count)
{
    struct team team = {threads, count};
    bool one_process = true;
    for (const struct region_result *thread = threads; thread < threads + count; thread++) {
        one_process &= thread->pid == threads->pid;
        sum->whole_process |= thread->whole_process;
        sum->others_ran =
            sum->others_ran || (thread->others_ran && is_alone_in_process(thread, team));
    }
    sum->threads = count;
    find_extremes(&sum->wall, team, WALL_TIME);
    sum->thread_time = sum->wall;
    count_once(&sum->wall);
    bool has_wall_time = !sum->doubtful_ns || is_wall_time_known(sum);
    for (size_t event = 0; event < event_count; event++) {
        struct region_count *total = &sum->counts[event];
        enum count_source source = events[event].source;
        find_extremes(total, team, event);
        total->summed = total->inclusive.value;
        if (source != SOURCE_NONE)
            count_once(total);
        if (source == SOURCE_PACKAGE && !one_process)
            share_among_processes(total, sum);
        if (!has_wall_time && (source == SOURCE_WALL_TIME || source == SOURCE_PACKAGE))
            make_unknown(total);
    }
    if (!has_wall_time)
        make_unknown(&sum->wall);
}
