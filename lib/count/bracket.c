#include "count/bracket.h"

#include <string.h>

static const struct planned_event DUMMY = {
    .event = PLAN_ADDED,
    .encoding = {.name = "dummy",
                 .pmu_name = "software",
                 .flags = EVENT_SET_MODES,
                 .attr = {.type = PERF_TYPE_SOFTWARE,
                          .config = PERF_COUNT_SW_DUMMY,
                          .exclude_kernel = true,
                          .exclude_hv = true}},
};

/* A hardware member takes the whole group to its PMU, but it may fail to open. */
static bool is_software(const struct event_list *list, const struct planned_event *event)
{
    return event->event != PLAN_ADDED && list->events.at[event->event].kind != EVENT_HARDWARE;
}

static bool share_a_pmu(const struct planned_event *a, const struct planned_event *b)
{
    const struct perf_event_attr *x = &a->encoding.attr, *y = &b->encoding.attr;
    bool any_clock = encoding_is_clock(&a->encoding) || encoding_is_clock(&b->encoding);
    return x->type == y->type && (x->config == y->config || !any_clock);
}

/* It is on the dummy's PMU, and opens for whoever may count at all. */
static bool can_bracket(const struct planned_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    return share_a_pmu(event, &DUMMY) && attr->config <= PERF_COUNT_SW_DUMMY &&
           !encoding_counts_only_in_kernel(&event->encoding) &&
           (attr->exclude_kernel || !(event->encoding.flags & EVENT_SET_MODES));
}

/* Takes such an event out of the array, or else gives a dummy. */
static struct planned_event take_bracket(struct planned_event *events, size_t *count)
{
    for (size_t i = 0; i < *count; i++) {
        struct planned_event found = events[i];
        if (can_bracket(&found)) {
            memmove(&events[i], &events[i + 1], (--*count - i) * sizeof *events);
            return found;
        }
    }
    return DUMMY;
}

size_t bracket_group(const struct event_list *list, struct planned_event *events, size_t count)
{
    size_t first = 0;
    while (first < count && !is_software(list, &events[first]))
        first++;
    bool mixed = false;
    for (size_t i = first; i < count; i++)
        mixed |= is_software(list, &events[i]) && !share_a_pmu(&events[i], &events[first]);
    if (!mixed || encoding_is_cpu_wide(&events->encoding))
        return count;

    struct perf_event_attr *leader = &events->encoding.attr;
    bool pinned = leader->pinned, exclusive = leader->exclusive;
    leader->pinned = leader->exclusive = false;
    struct planned_event *rest = events + first;
    size_t inner = count - first;
    struct planned_event opening = take_bracket(rest, &inner), closing = take_bracket(rest, &inner);
    memmove(rest + 1, rest, inner * sizeof *rest);
    rest[0] = opening;
    rest[inner + 1] = closing;
    leader->pinned = pinned;
    leader->exclusive = exclusive;
    return first + inner + 2;
}
