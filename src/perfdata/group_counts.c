#include "perfdata/group_counts.h"

void group_counts_take(struct group_counts *counts, const struct perf_event_attr *attr,
                       const void *record, const struct sample *sample, uint8_t *kept)
{
    const struct counter_values *values = &sample->counters;
    for (uint64_t i = 0; i < values->count; i++) {
        /* Each thread that inherits a counter starts from 0, even under an id used before. */
        uint64_t key = hash_u64(counter_id(values, i)) ^ (attr->inherit ? sample->origin.tid : 0);
        uint64_t *read = map_at(&counts->read, key), value = counter_value(values, i);
        uint64_t gain = value >= *read ? value - *read : value;
        *read = value;
        if (!kept)
            continue;
        uint64_t total = *map_at(&counts->written, key) += gain;
        size_t first = (size_t)(values->words.bytes - (const uint8_t *)record);
        memcpy(kept + first + i * values->stride * sizeof total, &total, sizeof total);
    }
}

void group_counts_free(struct group_counts *counts)
{
    map_free(&counts->read);
    map_free(&counts->written);
}
