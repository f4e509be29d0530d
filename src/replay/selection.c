#include "replay/selection.h"

#include "replay/time_of_day.h"

static int place_time_of_day(const struct selection *selection, const struct record_source *source,
                             struct time_point *point, struct tacho_error *error)
{
    const struct survey *survey = &selection->survey;
    uint64_t middle = survey->first_sample / 2 + survey->last_sample / 2;
    if (!time_point_is_of_day(*point))
        return 0;
    if (!survey->is_dated)
        return time_of_day_refuse(source->name, error);
    *point =
        (struct time_point){TIME_CLOCK, time_of_day_on_clock(*point, survey->day_offset, middle)};
    return 0;
}

/* The commonest cause is that the log is in another zone. */
static void note_other_time(const struct selection *selection, const struct record_source *source,
                            struct notes *notes)
{
    const struct survey *survey = &selection->survey;
    uint64_t offset = survey->day_offset, period;
    if (survey->first_sample < survey->last_sample &&
        !selection_clips(selection, survey->first_sample, survey->last_sample, &period))
        notes_add_on(notes, NOTE_CAVEAT, "other-time", source->name,
                     "%s runs from %s to %s, in the zone that TZ gives.", source->name,
                     format_date(survey->first_sample + offset, 3).text,
                     format_date(survey->last_sample + offset, 3).text);
}

int selection_start(struct selection *selection, const struct filter *filter,
                    struct record_source *source, struct notes *notes, struct tacho_error *error)
{
    *selection = (struct selection){filter, .takes_all = !filter_looks_at_origin(filter)};
    if (survey_is_needed(filter) && !source->rewind)
        return fail_with(error, -ESPIPE, "--slowest and a relative --time need the whole of %s",
                         source->name);
    int status = survey_is_needed(filter)
                     ? survey_take(&selection->survey, source, filter, notes, error)
                     : 0;
    bool goes_by_day = false;
    VEC_EACH(typed, &filter->times.ranges) {
        struct time_range range = *typed;
        goes_by_day |= time_point_is_of_day(range.from) || time_point_is_of_day(range.to);
        status = status ?: place_time_of_day(selection, source, &range.from, error)
                        ?: place_time_of_day(selection, source, &range.to, error);
        VEC_PUSH(&selection->times.ranges, range);
    }
    if (!status && goes_by_day)
        note_other_time(selection, source, notes);
    return status;
}

static bool in_wanted_region(const struct selection *selection, const struct regions *regions,
                             const struct replayed_thread *thread)
{
    const struct filter *filter = selection->filter;
    for (size_t i = 0; thread && i < thread->open.len; i++) {
        const struct region_call *call = &thread->open.at[i];
        if (filter->slowest > 0
                ? survey_finds_slow(&selection->survey, call)
                : name_list_has(&filter->regions, interned_text(&regions->names, call->name)))
            return true;
    }
    return !filter->regions.texts.len && !(filter->slowest > 0);
}

bool selection_takes(const struct selection *selection, const struct origin *origin,
                     const char *comm, const struct regions *regions,
                     const struct replayed_thread *open)
{
    return filter_takes_thread(selection->filter, origin->pid, origin->tid, origin->cpu, comm) &&
           in_wanted_region(selection, regions, open);
}

uint64_t selection_next_part(const struct selection *selection, uint64_t *from, uint64_t end)
{
    return time_ranges_next_part(&selection->times, from, end, selection->survey.first_sample,
                                 selection->survey.last_sample);
}

bool selection_clips(const struct selection *selection, uint64_t start, uint64_t end,
                     uint64_t *period)
{
    if (!selection->times.ranges.len)
        return true;
    if (start == end)
        return time_ranges_hold(&selection->times, end, selection->survey.first_sample,
                                selection->survey.last_sample);
    *period = 0;
    for (uint64_t to; start < end; start = to) {
        to = selection_next_part(selection, &start, end);
        *period += to - start;
    }
    return *period;
}

void selection_free(struct selection *selection)
{
    survey_free(&selection->survey);
    VEC_FREE(&selection->times.ranges);
}
