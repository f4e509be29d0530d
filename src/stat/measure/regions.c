#include "stat/measure/regions.h"

#include "base/text.h"
#include "support/memory.h"

static struct result_region *add_region(const struct region_result *from,
                                        const struct event_list *events, struct result *result)
{
    struct result_region *region = result_add_region(result, from->name, from->calls);
    if (reading_has_value(&from->wall.inclusive))
        region->elapsed_ns = (double)from->wall.inclusive.value;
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
    }
    return region;
}

void regions_report(const struct channel *channel, const struct event_list *events, bool per_thread,
                    struct result *result)
{
    struct region_snapshot snapshot = {0};
    if (channel_snapshot(channel, &snapshot) < 0)
        out_of_memory();
    VEC_EACH(sum, &snapshot.regions) {
        add_region(sum, events, result);
        VEC_EACH(own, &snapshot.threads)
            if (per_thread && text_equal(own->name, sum->name))
                add_region(own, events, result)->thread =
                    text_format("%.*s-%d", (int)sizeof own->comm, own->comm, own->tid);
    }
    VEC_EACH(note, &snapshot.notes)
        notes_add_copy(&result->notes, note);
    region_snapshot_free(&snapshot);
}
