/* Reads on to the next sample that is wanted, and gives it its event, thread, region and weight. */
#include "base/clock.h"
#include "replay/state.h"

static void set_event(struct replay *replay, uint32_t event, uint64_t period)
{
    replay->current.event_number = event;
    replay->current.event = &replay->source->header.events.at[event];
    replay->current.period = period;
}

static void take_wakeup(struct replay *replay)
{
    if (replay->options->wakers)
        wait_reader_take_wakeup(&replay->waits, &replay->sample,
                                walk_frames(replay->walker, &replay->current.event->attr,
                                            &replay->sample, WALK_ALL_FRAMES),
                                replay_locations(replay),
                                replay_thread(replay, replay->current.thread));
}

static struct whole_wait whole_wait_of(struct replay *replay, enum sched_state state)
{
    const struct replay_options *options = replay->options;
    const struct sample *sample = &replay->sample;
    struct whole_wait wait = {
        wait_reader_beginning(&replay->waits, &sample->origin, replay->current.start),
        sample->origin.time, .waker.tid = NO_ID};
    if (options->wakers && state == THREAD_BLOCKED)
        wait.waker = wait_reader_waker(&replay->waits, sample);
    if (options->cut_waits && sample->misc & MISC_WAIT_GOES_ON)
        cut_waits_complete(options->cut_waits, sample->origin.tid, &wait);
    return wait;
}

/* For a recording with waits. False if the sample is not wanted. */
static bool take_wait(struct replay *replay, struct event_role role)
{
    const struct replay_options *options = replay->options;
    struct replayed_sample *current = &replay->current;
    const struct perf_event_attr *attr = &current->event->attr;
    bool is_running = role.state == THREAD_ON_CPU;
    current->state = role.state;
    current->is_unsampled = options->waits != WAITS_AS_RECORDED && is_running && role.is_stretch &&
                            replay->waits.clock != NO_EVENT;
    if (current->is_unsampled)
        set_event(replay, replay->waits.clock, current->period);
    if (options->waits == WAITS_IN_WALL_TIME && is_running && attr->type == PERF_TYPE_HARDWARE)
        current->period = NS_PER_S / attr->sample_freq;
    current->wait = whole_wait_of(replay, role.state);
    return is_running || !role.is_stretch ||
           current->wait.end - current->wait.began >= options->filter.min_wait_ns;
}

static bool is_selected(struct replay *replay, const struct replayed_thread *regions)
{
    struct replayed_sample *current = &replay->current;
    const struct origin *origin = &replay->sample.origin;
    return selection_takes(&replay->selection, origin, replay_thread(replay, current->thread)->comm,
                           &replay->regions, regions) &&
           selection_clips(&replay->selection, current->start, origin->time, &current->period);
}

/* Whether `current` is ready to hand out. */
static bool take_sample(struct replay *replay, const struct timed_record *record)
{
    struct sample *sample = &replay->sample;
    if (!decode_sample(&replay->source->header.events.at[record->event].attr, record->bytes,
                       sample)) {
        replay->source->stray_records++;
        sample->counters.count = 0;
        return false;
    }
    if (unlikely(replay->waits.roles.len != replay->source->header.events.len))
        wait_reader_update(&replay->waits, &replay->source->header);
    struct replayed_sample *current = &replay->current;
    struct event_role role = replay->waits.roles.at[record->event];
    current->start = sample_start(role, sample);
    replay->first_sample = MIN(replay->first_sample, current->start);
    replay->last_sample = MAX(replay->last_sample, sample->origin.time);
    current->thread = tasks_number(&replay->tasks, sample->origin.pid, sample->origin.tid);
    if (unlikely(sample->cgroup))
        current->thread = tasks_move(&replay->tasks, current->thread, sample->cgroup);
    set_event(replay, record->event, sample->period);
    if (unlikely(role.is_wakeup) && replay->options->waits != WAITS_AS_RECORDED) {
        take_wakeup(replay);
        sample->counters.count = 0;
        return false;
    }
    bool is_new = !replay_has_had(replay, sample->origin.time);
    replay->samples_seen += is_new;

    const struct replayed_thread *regions =
        regions_at(&replay->regions, sample->origin.tid, sample->origin.time);
    struct replayed_thread throughout;
    current->region = innermost_region(regions);
    if (unlikely(role.is_stretch && role.state == THREAD_ON_CPU)) {
        current->region = regions_place_unsampled(
            &replay->regions, sample->origin.tid,
            (struct extra_span){replay->first_sample, sample->origin.time}, &throughout);
        regions = &throughout;
    }
    replay->is_taken = (likely(!replay->waits.has_waits) || take_wait(replay, role)) && is_new &&
                       (replay->selection.takes_all || is_selected(replay, regions));
    if (!sample->counters.id_at)
        sample->counters.count = 0;
    replay->next_counter = 0;
    replay->current.starts_record = true;
    return replay->is_taken && !sample->counters.count;
}

/* A counter's period is what it has gained since it was last read, even by a sample left out. */
static bool take_counter(struct replay *replay, uint64_t index)
{
    const struct sample *sample = &replay->sample;
    uint64_t id = counter_id(&sample->counters, index);
    uint32_t event = header_event_with_id(&replay->source->header, id);
    if (event == NO_EVENT)
        return false;
    bool per_thread = replay->source->header.events.at[event].attr.inherit;
    uint64_t *last =
        map_at(&replay->last_counts, per_thread ? hash_u64(id) ^ sample->origin.tid : id);
    uint64_t count = counter_value(&sample->counters, index);
    set_event(replay, event, count >= *last ? count - *last : count);
    *last = count;
    if (unlikely(replay->waits.has_waits))
        take_wait(replay, replay->waits.roles.at[event]);
    return replay->is_taken && replay->current.period;
}

static void add_closing_notes(struct replay *replay)
{
    struct notes *notes = &replay->notes;
    notes_add_all(notes, &replay->source->notes);
    if (replay->is_unfinished && !replay->source->ended_early)
        notes_add(notes, NOTE_INCOMPLETE, "unfinished",
                  "%s is unfinished: its recorder was killed, or is still running.",
                  replay->source->name);
    walker_add_notes(replay->walker, notes);

    /* tacho's own recordings come with notes on these. */
    if (!replay->command || replay->is_unfinished || replay->is_window)
        losses_add_notes(&replay->losses, replay->samples_seen, notes);
}

int replay_next(struct replay *replay, const struct replayed_sample **sample,
                struct tacho_error *error)
{
    *sample = &replay->current;
    replay->current.starts_record = false;
    for (;;) {
        while (replay->next_counter < replay->sample.counters.count)
            if (take_counter(replay, replay->next_counter++))
                return 1;

        struct timed_record record;
        int status = replay->source->next(replay->source, &record, error);
        if (status == 0) {
            replay_make_binaries(replay);
            wait_reader_update(&replay->waits, &replay->source->header);
            regions_end_all(&replay->regions, replay->now);
            add_closing_notes(replay);
        }
        if (status <= 0)
            return status;
        if (record.event == NO_EVENT) {
            if ((status = replay_take_tool_record(replay, record.bytes, error)) < 0)
                return status;
            continue;
        }
        if (unlikely(!replay->binaries))
            replay_make_binaries(replay);
        replay->now = MAX(replay->now, record.time);
        spaces_set_time(replay->spaces, record.time);
        if (record_header(record.bytes).type != PERF_RECORD_SAMPLE)
            replay->source->stray_records += !replay_take_sideband(replay, &record);
        else if (take_sample(replay, &record))
            return 1;
    }
}
