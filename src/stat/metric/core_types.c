#include "stat/metric/core_types.h"

#include <math.h>

#include "base/text.h"
#include "count/reading.h"

bool counts_on_some_core_types(const struct result_event *event)
{
    return event->reading.flags & TACHO_READING_SOME_CORE_TYPES;
}

static bool ran_on_first_type(const struct result_event *event)
{
    return event->reading.reserved[FIRST_TYPE_ENABLED];
}

static bool lasted_as_long(const struct tacho_reading *a, const struct tacho_reading *b)
{
    return fabs((double)a->enabled_ns - (double)b->enabled_ns) <= (double)b->enabled_ns / 100;
}

double value_on_core_types_of(const struct result_event *event, const struct result_event *confined)
{
    double whole = result_event_value(event);
    if (!confined || event == confined || isnan(whole))
        return whole;
    if (counts_on_some_core_types(event))
        return ran_on_first_type(event) == ran_on_first_type(confined) ? whole : NAN;
    if (lasted_as_long(&event->reading, &confined->reading))
        return whole;
    if (text_equal(event->unit, "ns"))
        return (double)confined->reading.enabled_ns;
    struct tacho_reading parts[2];
    reading_split(&event->reading, parts);
    const struct tacho_reading *part = &parts[!ran_on_first_type(confined)];
    return reading_has_value(part) && lasted_as_long(part, &confined->reading)
               ? (double)part->value * event->scale
               : NAN;
}
