#include "replay/survey.h"

#include <math.h>

#include "replay/time_of_day.h"
#include "replay/waits.h"
#include "support/numbers.h"

struct timed_call {
    uint64_t duration, key;
    bool is_unfinished;
};

/* The first pass counts a region's calls, so that the second need keep only the slowest. */
struct region_calls {
    uint64_t count;
    size_t wanted; /* at first, at most */
    VEC(struct timed_call) slowest;
};

struct surveyor {
    struct survey *survey;
    VEC(struct region_calls) by_name;
};

static uint64_t record_start(const struct header *header, const struct timed_record *record)
{
    const struct recorded_event *event = &header->events.at[record->event];
    struct sample sample;
    struct event_role role = event_role(event);
    return role.is_stretch && decode_sample(&event->attr, record->bytes, &sample)
               ? sample_start(role, &sample)
               : record->time;
}

bool survey_is_needed(const struct filter *filter)
{
    return filter->slowest > 0 || time_ranges_are_relative(&filter->times);
}

static uint64_t call_key(const struct region_call *call)
{
    return hash_u64(hash_u64(call->start) ^ ((uint64_t)call->tid << 32 | call->name));
}

bool survey_finds_slow(const struct survey *survey, const struct region_call *call)
{
    return map_find(&survey->slow_calls, call_key(call));
}

static struct region_calls *calls_of(struct surveyor *surveyor, uint32_t name)
{
    while (surveyor->by_name.len <= name)
        VEC_PUSH(&surveyor->by_name, {0});
    return &surveyor->by_name.at[name];
}

static bool was_forgotten(const struct region_call *call)
{
    return call->is_unfinished && call->is_reentered;
}

static void count_call(void *surveyor, const struct region_call *call)
{
    calls_of(surveyor, call->name)->count += !was_forgotten(call);
}

static int longest_first(const void *a, const void *b)
{
    const struct timed_call *x = a, *y = b;
    return COMPARE(y->duration, x->duration) ?: COMPARE(x->key, y->key);
}

static void trim(struct region_calls *calls)
{
    VEC_SORT(&calls->slowest, longest_first);
    calls->slowest.len = MIN(calls->slowest.len, calls->wanted);
}

static void keep_call(void *surveyor, const struct region_call *call)
{
    struct region_calls *calls = calls_of(surveyor, call->name);
    if (was_forgotten(call))
        return;
    /* A snapshot's first edges are older than its samples. */
    if (call->end < ((struct surveyor *)surveyor)->survey->span.start) {
        calls->count--;
        return;
    }
    if (!calls->wanted)
        return;
    VEC_PUSH(&calls->slowest, {call->end - call->start, call_key(call), call->is_unfinished});
    if (calls->slowest.len == 2 * calls->wanted)
        trim(calls);
}

/* A window may be all there is of a call that hangs or crashes. */
static void start_window(const struct record_source *source, struct regions *regions, uint64_t *now)
{
    regions->tells_unclosed = true;
    regions_end_window(regions, source->seam);
    *now = 0;
}

static void survey_record(struct survey *survey, const struct record_source *source,
                          struct regions *regions, const struct timed_record *record, uint64_t *now)
{
    uint32_t type = record_header(record->bytes).type;
    struct task_record task;
    struct extra extra;
    *now = MAX(*now, record->time);
    if (type == PERF_RECORD_SAMPLE) {
        survey->first_sample = MIN(survey->first_sample, record_start(&source->header, record));
        survey->last_sample = MAX(survey->last_sample, record->time);
    } else if (type == PERF_RECORD_EXIT && decode_task(record->bytes, &task)) {
        regions_end_thread(regions, task.tid, record->time);
    } else if (extra_decode(record->bytes, &extra, NULL) == 0) {
        if (extra.kind == EXTRA_START && extra.start.is_window)
            start_window(source, regions, now);
        else if (extra.kind == EXTRA_SPAN)
            span_extend(&survey->span, extra.span);
        regions_take(regions, &extra, *now);
    }
}

static int pass_over(struct survey *survey, struct record_source *source, struct regions *regions,
                     struct tacho_error *error)
{
    uint64_t now = 0;
    int status;
    for (struct timed_record record; (status = source->next(source, &record, error)) > 0;)
        survey_record(survey, source, regions, &record, &now);
    regions_end_all(regions, MAX(now, survey->span.end));
    survey->is_dated = time_of_day_offset(&source->header, &survey->day_offset);
    source->rewind(source);
    return status;
}

static size_t share_of(const struct region_calls *calls, double percent)
{
    return (size_t)MAX(1, round((double)calls->count * percent / 100));
}

static void mark_slow(struct survey *survey, struct region_calls *calls, const char *name,
                      struct notes *notes)
{
    bool is_unfinished = false;
    trim(calls);
    VEC_EACH(call, &calls->slowest) {
        map_at(&survey->slow_calls, call->key);
        is_unfinished |= call->is_unfinished;
    }
    if (calls->slowest.len)
        notes_add_on(
            notes, NOTE_SCOPE, "slowest-calls", name,
            "Only the slowest %s of the %s calls of %s count: they took %s to %s%s.",
            format_count(calls->slowest.len).text, format_count(calls->count).text, name,
            format_duration((double)calls->slowest.at[calls->slowest.len - 1].duration).text,
            format_duration((double)calls->slowest.at[0].duration).text,
            is_unfinished ? " so far, as not all had ended" : "");
}

static int find_slow_calls(struct surveyor *surveyor, struct record_source *source,
                           const struct filter *filter, const struct interner *names,
                           struct notes *notes, struct tacho_error *error)
{
    for (uint32_t name = 0; name < names->items.len; name++) {
        struct region_calls *calls = calls_of(surveyor, name);
        if (!filter->regions.texts.len ||
            name_list_has(&filter->regions, interned_text(names, name)))
            calls->wanted = share_of(calls, filter->slowest);
    }
    struct regions regions = {.on_call = keep_call, .context = surveyor};
    int status = pass_over(surveyor->survey, source, &regions, error);
    regions_free(&regions);
    for (uint32_t name = 0; name < names->items.len; name++) {
        struct region_calls *calls = calls_of(surveyor, name);
        calls->wanted = MIN(calls->wanted, share_of(calls, filter->slowest));
        mark_slow(surveyor->survey, calls, interned_text(names, name), notes);
    }
    return status;
}

int survey_take(struct survey *survey, struct record_source *source, const struct filter *filter,
                struct notes *notes, struct tacho_error *error)
{
    *survey = (struct survey){.first_sample = UINT64_MAX};
    struct surveyor surveyor = {.survey = survey};
    struct regions regions = {.on_call = count_call, .context = &surveyor};
    int status = pass_over(survey, source, &regions, error);
    if (!status && filter->slowest > 0)
        status = find_slow_calls(&surveyor, source, filter, &regions.names, notes, error);
    regions_free(&regions);
    VEC_EACH(calls, &surveyor.by_name)
        VEC_FREE(&calls->slowest);
    VEC_FREE(&surveyor.by_name);
    return status;
}

void survey_free(struct survey *survey)
{
    map_free(&survey->slow_calls);
}
