#include "replay/losses.h"

#include "base/macros.h"
#include "perfdata/decode.h"
#include "support/numbers.h"

static bool take_lost(const void *record, uint64_t *sum)
{
    struct lost_record lost;
    bool whole = decode_lost(record, &lost);
    *sum += lost.count;
    return whole;
}

bool losses_take(struct losses *losses, const struct timed_record *record)
{
    uint32_t type = record_header(record->bytes).type;
    losses->throttles += type == PERF_RECORD_THROTTLE;
    if (type == PERF_RECORD_LOST_SAMPLES)
        return take_lost(record->bytes,
                         record->time ? &losses->by_hardware : &losses->records_at_end);
    return type != PERF_RECORD_LOST || take_lost(record->bytes, &losses->records);
}

uint64_t losses_total(const struct losses *losses)
{
    return MAX(losses->records, losses->records_at_end) + losses->by_hardware;
}

void losses_add_notes(const struct losses *losses, uint64_t samples_kept, struct notes *notes)
{
    uint64_t lost = losses_total(losses);
    if (lost)
        notes_add(notes, NOTE_INCOMPLETE, "lost-samples",
                  "The kernel lost about %s of %s samples. Record at a lower rate, or with larger "
                  "buffers (-m).",
                  format_count(lost).text, format_count(lost + samples_kept).text);
    if (losses->throttles)
        notes_add(
            notes, NOTE_INCOMPLETE, "throttled",
            "The kernel paused sampling %s, as samples came too fast. Record at a lower rate.",
            format_counted(losses->throttles, "time", "times").text);
}
