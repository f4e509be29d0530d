#include "region/record.h"

static struct region_count count_of(const struct region_tally *tally)
{
    struct region_count count = {.inclusive = {.raw = LOAD(tally->inclusive.raw),
                                               .enabled_ns = LOAD(tally->inclusive.enabled_ns),
                                               .running_ns = LOAD(tally->inclusive.running_ns)},
                                 .exclusive = LOAD(tally->exclusive),
                                 .min = LOAD(tally->min),
                                 .max = LOAD(tally->max),
                                 .once = LOAD(tally->once)};
    reading_settle(&count.inclusive);
    count.exclusive = MIN(count.exclusive, count.inclusive.raw);
    if (count.inclusive.status == TACHO_SCALED)
        count.exclusive =
            scale_count(count.exclusive, count.inclusive.enabled_ns, count.inclusive.running_ns);
    count.min = MIN(count.min, count.max);
    return count;
}

void region_count_add(struct region_count *sum, const struct region_count *part)
{
    if (reading_has_value(&part->inclusive)) {
        sum->min = reading_has_value(&sum->inclusive) ? MIN(sum->min, part->min) : part->min;
        sum->max = MAX(sum->max, part->max);
        sum->exclusive = saturating_add(sum->exclusive, part->exclusive);
    }
    sum->once = saturating_add(sum->once, part->once);
    uint64_t measured = saturating_add(sum->inclusive.value, part->inclusive.value);
    reading_add(&sum->inclusive, &part->inclusive);
    /* A thread without counters is estimated from the others, in both figures alike. */
    if (measured && sum->inclusive.value > measured)
        sum->exclusive = scale_count(sum->exclusive, sum->inclusive.value, measured);
}

static struct region_count count_by_core_type(const struct region_tally *all,
                                              const struct region_tally *first)
{
    struct region_count whole = count_of(all), sum = count_of(first);
    struct region_tally others = {
        .inclusive = {saturating_subtract(whole.inclusive.raw, sum.inclusive.raw),
                      saturating_subtract(whole.inclusive.enabled_ns, sum.inclusive.enabled_ns),
                      saturating_subtract(whole.inclusive.running_ns, sum.inclusive.running_ns)},
        .exclusive = saturating_subtract(LOAD(all->exclusive), LOAD(first->exclusive))};
    struct region_count rest = count_of(&others);
    reading_mark_as_first_type(&sum.inclusive);
    region_count_add(&sum, &rest);
    sum.min = whole.min;
    sum.max = whole.max;
    sum.once = whole.once;
    return sum;
}

static struct region_count without_value(enum tacho_status status)
{
    return (struct region_count){.inclusive = {.status = status}};
}

struct region_count record_wall_time(const struct region_record *record)
{
    return count_of(&record->tallies[0]);
}

struct region_count record_count(const struct region_memory *memory,
                                 const struct region_record *record, size_t event,
                                 struct region_event how)
{
    if (how.source == SOURCE_WALL_TIME)
        return record_wall_time(record);
    if (how.source == SOURCE_NONE)
        return without_value(how.status);
    if (event >= events_held(memory))
        return without_value(TACHO_NOT_COUNTED);
    const struct region_tally *tally = &record->tallies[1 + event];
    struct region_count count =
        memory->split_at ? count_by_core_type(tally, tally + memory->split_at) : count_of(tally);
    count.inclusive.flags |= how.flags;
    if (how.source == SOURCE_TASK && !LOAD(record->whole_process))
        count.once = count.inclusive.raw;
    return count;
}
