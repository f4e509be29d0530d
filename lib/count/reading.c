#include "count/reading.h"

uint64_t scale_count(uint64_t count, uint64_t enabled, uint64_t running)
{
    unsigned __int128 estimate = (unsigned __int128)count * enabled / running;
    return estimate > UINT64_MAX ? UINT64_MAX : (uint64_t)estimate;
}

static bool is_failure(const struct tacho_reading *reading)
{
    return reading->status == TACHO_UNSUPPORTED || reading->status == TACHO_DENIED;
}

/* The value of `known`, stretched over the time for which `starved` waited as well. */
static uint64_t stretch(const struct tacho_reading *known, const struct tacho_reading *starved)
{
    if (!known->enabled_ns)
        return known->value;
    return scale_count(known->value, saturating_add(known->enabled_ns, starved->enabled_ns),
                       known->enabled_ns);
}

void reading_add(struct tacho_reading *sum, const struct tacho_reading *part)
{
    if (is_failure(sum))
        return;
    if (is_failure(part)) {
        *sum = (struct tacho_reading){.status = part->status};
        return;
    }
    if (reading_has_value(sum) && reading_has_value(part)) {
        sum->value = saturating_add(sum->value, part->value);
        sum->status = part->status == TACHO_SCALED ? TACHO_SCALED : sum->status;
    } else if (reading_has_value(sum)) {
        sum->value = stretch(sum, part);
        sum->status = part->enabled_ns ? TACHO_SCALED : sum->status;
    } else if (reading_has_value(part)) {
        sum->value = stretch(part, sum);
        sum->status = sum->enabled_ns ? TACHO_SCALED : part->status;
    }
    sum->raw = saturating_add(sum->raw, part->raw);
    sum->enabled_ns = saturating_add(sum->enabled_ns, part->enabled_ns);
    sum->running_ns = saturating_add(sum->running_ns, part->running_ns);
    sum->flags |= part->flags;
    for (size_t i = 0; i < COUNT_OF(sum->reserved); i++)
        sum->reserved[i] += part->reserved[i];
}

void reading_make_up(struct tacho_reading *total, uint64_t raw, uint64_t running_ns)
{
    uint64_t lent_ns = MIN(running_ns, saturating_subtract(total->enabled_ns, total->running_ns));
    if (!lent_ns)
        return;
    struct tacho_reading sum = {
        .raw = saturating_add(total->raw, scale_count(raw, lent_ns, running_ns)),
        .enabled_ns = total->enabled_ns,
        .running_ns = total->running_ns + lent_ns,
        .flags = total->flags};
    reading_settle(&sum);
    /* If the total missed only some of the threads' time, their average has had to do. */
    if (lent_ns >= running_ns - running_ns / 100)
        *total = sum;
    total->value = sum.value;
    total->status = TACHO_SCALED;
}

static struct tacho_reading difference(const struct tacho_reading *after,
                                       const struct tacho_reading *before)
{
    struct tacho_reading interval = {
        .raw = saturating_subtract(after->raw, before->raw),
        .enabled_ns = saturating_subtract(after->enabled_ns, before->enabled_ns),
        .running_ns = saturating_subtract(after->running_ns, before->running_ns),
        .flags = after->flags & ~TACHO_READING_NO_TIMES,
    };
    reading_settle(&interval);
    return interval;
}

void reading_split(const struct tacho_reading *reading, struct tacho_reading parts[2])
{
    parts[0] = (struct tacho_reading){.raw = reading->reserved[FIRST_TYPE_RAW],
                                      .enabled_ns = reading->reserved[FIRST_TYPE_ENABLED],
                                      .running_ns = reading->reserved[FIRST_TYPE_RUNNING],
                                      .flags = reading->flags};
    reading_settle(&parts[0]);
    parts[1] = difference(reading, &parts[0]);
}

struct tacho_reading tacho_reading_between(const struct tacho_reading *before,
                                           const struct tacho_reading *after)
{
    if (is_failure(after))
        return *after;
    if (likely(!after->reserved[FIRST_TYPE_ENABLED]))
        return difference(after, before);
    struct tacho_reading from[2], to[2];
    reading_split(before, from);
    reading_split(after, to);
    struct tacho_reading sum = difference(&to[0], &from[0]), rest = difference(&to[1], &from[1]);
    reading_mark_as_first_type(&sum);
    reading_add(&sum, &rest);
    return sum;
}

const char *tacho_status_name(enum tacho_status status)
{
    switch (status) {
    case TACHO_COUNTED:
        return "counted";
    case TACHO_SCALED:
        return "scaled";
    case TACHO_UNSUPPORTED:
        return "unsupported";
    case TACHO_DENIED:
        return "denied";
    default:
        return "not-counted";
    }
}
