#include "profile/timing.h"

#include <inttypes.h>

#include "base/clock.h"
#include "replay/time_of_day.h"

uint32_t profile_number_timing(struct profile *profile, const struct profile_timing *timing)
{
    return intern_bytes(&profile->timings, timing, sizeof *timing) + 1;
}

static const char *label_of(const struct slicer *slicer, uint64_t start, bool is_dated)
{
    int decimals = slicer->slice_ns % NS_PER_MS ? 6 : 3;
    if (is_dated)
        return profile_keep_text(slicer->profile, format_date(start, decimals).text);
    char *text = text_format("%" PRIu64 ".%06" PRIu64, (uint64_t)(start / NS_PER_S),
                             (uint64_t)(start % NS_PER_S / NS_PER_US));
    const char *label = profile_keep_text(slicer->profile, text);
    free(text);
    return label;
}

/* Slices begin at round times of day. Returns where this one ends, on the samples' clock. */
static uint64_t set_slice(struct slicer *slicer, uint64_t time, struct profile_timing *timing)
{
    if (!slicer->slice_ns)
        return UINT64_MAX;
    uint64_t offset;
    bool is_dated = slicer->replay && time_of_day_offset(replay_header(slicer->replay), &offset);
    uint64_t shown = time + (is_dated ? offset : 0), into = shown % slicer->slice_ns;
    struct profile_timing *last = &slicer->last_slice;
    if (!last->slice || last->slice_start != shown - into)
        *last = (struct profile_timing){.slice = label_of(slicer, shown - into, is_dated),
                                        .slice_start = shown - into};
    timing->slice = last->slice;
    timing->slice_start = last->slice_start;
    return time + MIN(slicer->slice_ns - into, UINT64_MAX - time);
}

uint32_t slicer_timing_at(struct slicer *slicer, uint64_t time)
{
    struct profile_timing timing = {.waker_tid = PROFILE_NONE};
    set_slice(slicer, time, &timing);
    return profile_number_timing(slicer->profile, &timing);
}

/* The waker's stack goes on where the waiter's ends. */
static void gather_frames(struct slicer *slicer, const struct replayed_sample *sample,
                          const struct chain *chain, struct profile_timing *timing)
{
    const struct waker *waker = &sample->wait.waker;
    slicer->frames.len = 0;
    timing->shows_waker = slicer->follows_wakers && waker->name;
    for (; timing->shows_waker && timing->waker_depth < waker->depth; timing->waker_depth++)
        VEC_PUSH(&slicer->frames, waker->frames[timing->waker_depth]);
    for (uint32_t i = 0; !sample->is_unsampled && i < chain->depth; i++)
        VEC_PUSH(&slicer->frames, chain->frames[i]);
}

void slicer_add(struct slicer *slicer, struct backlog *backlog,
                const struct replayed_sample *sample, struct sum_key key, const struct chain *chain,
                struct summand summand)
{
    enum { SLICES_MAX = 1 << 20 }; /* a damaged sample may claim to last for years */
    const struct waker *waker = &sample->wait.waker;
    uint64_t from = sample->start, end = summand.time;
    struct profile_timing timing = {
        .waker = waker->name ? profile_keep_text(slicer->profile, waker->name) : NULL,
        .waker_tid = waker->name ? waker->tid : PROFILE_NONE,
        .state = (uint8_t)sample->state,
        .is_stretch = from < end,
    };
    gather_frames(slicer, sample, chain, &timing);
    key.unsampled = sample->is_unsampled;
    bool is_dealt_out = timing.is_stretch && (slicer->slice_ns || slicer->keeps_samples);
    for (unsigned slices = 1;; slices++) {
        uint64_t part_end = is_dealt_out ? replay_next_part(slicer->replay, &from) : end;
        if (is_dealt_out && from == end)
            return;
        uint64_t slice_end = set_slice(slicer, from, &timing);
        if (is_dealt_out) {
            summand.time = slices < SLICES_MAX ? MIN(part_end, slice_end) : part_end;
            summand.period = summand.time - from;
        }
        key.timing = profile_number_timing(slicer->profile, &timing);
        backlog_add(backlog, key, slicer->frames.at, slicer->frames.len, summand);
        if (!is_dealt_out)
            return;
        summand.starts_record = false;
        from = summand.time;
    }
}

void slicer_free(struct slicer *slicer)
{
    VEC_FREE(&slicer->frames);
}
