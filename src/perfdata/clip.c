#include "perfdata/clip.h"

#include "base/text.h"
#include "perfdata/encode.h"
#include "perfdata/extras.h"

static bool is_stretch(const struct described_event *event)
{
    return text_equal(event->name, OFF_CPU_EVENT) || text_equal(event->name, RUN_QUEUE_EVENT) ||
           text_equal(event->name, UNSAMPLED_EVENT);
}

void clip_start(struct clip *clip, const struct described_events *events)
{
    *clip = (struct clip){.events = events};
    VEC_EACH(event, &events->list) {
        bool reads_group = event->attr.sample_type & PERF_SAMPLE_READ;
        clip->reads_groups |= reads_group;
        if (reads_group || is_stretch(event))
            VEC_EACH(id, &event->ids)
                *map_at(&clip->event_of_id, *id) = (uintptr_t)event;
    }
}

void clip_start_after(struct clip *clip, const struct clip *earlier)
{
    struct map_slot entry;
    clip_start(clip, earlier->events);
    for (size_t at = 0; map_next(&earlier->counts.read, &at, &entry);)
        *map_at(&clip->counts.read, entry.key) = entry.value;
}

/* NULL for one whose samples never change. */
static const struct described_event *event_of(const struct clip *clip, uint64_t id)
{
    if (clip->events->list.len == 1)
        return clip->reads_groups ? clip->events->list.at : NULL;
    const uint64_t *found = map_find(&clip->event_of_id, id);
    return found ? (const struct described_event *)*found : NULL;
}

/* False if it is to go. */
static bool clip_sample(struct clip *clip, uint8_t *record, uint64_t after_ns, struct bytes *extras)
{
    const struct perf_event_attr *any = &clip->events->list.at[0].attr;
    struct origin origin;
    struct sample sample;
    bool is_kept = !decode_origin(any, record, &origin) || origin.time > after_ns;
    const struct described_event *event = event_of(clip, decode_id(any, record));
    if (!event || !decode_sample(&event->attr, record, &sample))
        return is_kept;
    group_counts_take(&clip->counts, &event->attr, record, &sample, is_kept ? record : NULL);
    if (is_kept && sample.period > origin.time - after_ns && is_stretch(event)) {
        extra_put_wait_began(extras, &(struct extra_wait_began){origin.tid, origin.time,
                                                                origin.time - sample.period});
        encode_other_period(record, &event->attr, origin.time - after_ns);
    }
    return is_kept;
}

void clip_records(struct clip *clip, struct bytes *records, uint64_t after_ns)
{
    struct bytes extras = {0};
    size_t kept = 0;
    for (size_t at = 0, size; at < records->len; at += size) {
        uint8_t *record = records->at + at;
        size = record_header(record).size;
        if (record_header(record).type == PERF_RECORD_SAMPLE &&
            !clip_sample(clip, record, after_ns, &extras))
            continue;
        if (kept != at)
            memmove(records->at + kept, record, size);
        kept += size;
    }
    records->len = kept;
    if (!extras.len)
        return;
    put_bytes(&extras, records->at, records->len);
    VEC_FREE(records);
    *records = extras;
}

void clip_free(struct clip *clip)
{
    map_free(&clip->event_of_id);
    group_counts_free(&clip->counts);
}
