/* Samples are first added up by their locations, which costs one lookup each. Whenever those sums
 * outgrow the caches, and at the end, their new locations are named and they become tallies.
 *
 * Both steps can be left to a worker, while the caller's thread replays on. The profile is then the
 * worker's: whatever else touches it must wait for the worker first. */
#include "profile/builder.h"

#include "base/text.h"
#include "profile/caveats.h"
#include "profile/events.h"
#include "profile/facts.h"
#include "profile/imports.h"
#include "profile/preload.h"
#include "profile/sort_keys.h"
#include "profile/timing.h"
#include "replay/time_of_day.h"
#include "support/note_merger.h"
#include "support/numbers.h"

enum {
    POLL_INTERVAL = 1 << 11, /* samples */
    BACKLOG_SIZE_MAX = 2 << 20,
    STAND_INS_MAX = 1 << 22,
    SUMS_SIZE = 3 << 20,
    SUMS_SIZE_WHILE_PRELOADING = 16 << 20,
};

/* The work on one recording. */
struct current_recording {
    struct replay *replay; /* NULL between recordings */
    struct backlog backlog;
    struct slicer slicer;
    VEC(struct region_call) calls; /* for the timeline */
    bool reads_fields, uses_worker;
    uint64_t samples_added;
    uint64_t passed_over; /* of no use to the view, whatever the filter says */
    uint64_t recorded_before, taken_before, lost_before; /* the profile's, of earlier recordings */
    struct preloader preloader;

    /* The worker, and what is its while it is busy. */
    struct background worker;
    struct backlog handed_over;
    bool names_come_last;
    struct sums sums;
    struct branch_sums branches;
    struct event_numbers events;
    struct tallier tallier;
};

struct profile_builder {
    struct profile *profile;
    const struct profile_options *options;
    struct namer namer;
    struct address_book addresses;
    struct field_reader fields;
    struct interner region_names;
    struct note_merger notes; /* of the recordings */
    uint32_t ranks;
    bool lacks_cpus;
    struct current_recording current;
};

struct profile_builder *profile_builder_new(struct profile *profile,
                                            const struct profile_options *options)
{
    struct profile_builder *builder = NEW(struct profile_builder);
    *profile = (struct profile){0};
    builder->profile = profile;
    builder->options = options;
    builder->fields.keys = options->fields;
    builder->namer = (struct namer){
        .profile = profile, .options = options->naming, .shares_binaries = options->addresses};
    return builder;
}

static void keep_call(void *context, const struct region_call *call)
{
    struct current_recording *current = context;
    if (current->calls.len < SPANS_MAX)
        VEC_PUSH(&current->calls, *call);
}

void profile_builder_begin(struct profile_builder *builder, struct replay *replay, const char *path)
{
    struct profile *profile = builder->profile;
    const struct profile_options *options = builder->options;
    struct current_recording *current = &builder->current;
    *current = (struct current_recording){
        .replay = replay,
        .reads_fields = field_reader_has_work(&builder->fields, replay_filter(replay)),
        .sums.keeps_samples = options->timeline,
        .events.core_types_apart = options->core_types_apart,
        .events.reading = options->waits,
        .events.waits = replay_waits(replay),
        .slicer = {profile, replay, options->slice_ns, .follows_wakers = options->follows_wakers,
                   .keeps_samples = options->timeline},
        .tallier =
            {
                .profile = profile,
                .namer = &builder->namer,
                .addresses = options->addresses ? &builder->addresses : NULL,
                .replay = replay,
                .events = &current->events,
                .starts_at_callers = options->starts_at_callers,
                .sink = options->sink,
                .sink_context = options->sink_context,
                .first_region = (uint32_t)profile->regions.len,
                .first_stack = profile->stacks.len,
                .first_sample = profile->samples.len,
            },
        /* Later recordings mostly share the first one's. */
        .preloader.debug_information = !profile->recordings.len && !options->naming.sought &&
                                       (options->naming.inlines || options->naming.lines),
        .recorded_before = profile->samples_recorded,
        .taken_before = profile->samples_taken,
        .lost_before = profile->lost,
    };
    current->uses_worker = options->in_background && !options->branches && !current->reads_fields;
    if (options->timeline)
        replay_watch_calls(replay, keep_call, current);
    VEC_PUSH(&profile->recordings, {.path = profile_keep_text(profile, path)});
}

static void add_regions(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    const struct regions *regions = replay_regions(builder->current.replay);
    uint32_t first = builder->current.tallier.first_region;
    while (profile->regions.len - first < regions->paths.items.len) {
        const struct region_path *path =
            region_path(regions, (uint32_t)profile->regions.len - first);
        const char *name = interned_text(&regions->names, path->name);
        VEC_PUSH(&profile->regions,
                 {profile_keep_text(profile, name),
                  path->parent == NO_REGION ? PROFILE_NONE : first + path->parent});
        intern(&builder->region_names, name);
    }
}

static void describe_recording(struct profile *profile, const struct current_recording *current)
{
    struct profile_recording *recording = &profile->recordings.at[profile->recordings.len - 1];
    struct replay_summary summary = replay_summary(current->replay);
    char *description = replay_describe(current->replay);
    recording->command = profile_keep_text(profile, summary.command ?: "");
    recording->host = profile_keep_text(profile, summary.host ?: "");
    recording->cpu = profile_keep_text(profile, summary.cpu ?: "");
    recording->header = profile_keep_text(profile, description);
    recording->rank = summary.rank;
    recording->start_ns = summary.first_sample;
    recording->end_ns = summary.last_sample;
    uint64_t offset;
    if (summary.span.start && time_of_day_offset(replay_header(current->replay), &offset))
        recording->date_ns = summary.span.start + offset;
    recording->length_ns = summary.span.end - summary.span.start;
    profile->samples_recorded = current->recorded_before + summary.samples - current->passed_over;
    profile->lost = current->lost_before + summary.lost;
    free(description);
}

/* Takes from the replay all that is needed to tally the backlog. */
static void hand_over_backlog(struct profile_builder *builder)
{
    struct current_recording *current = &builder->current;
    background_wait(&current->worker);
    event_numbers_update(&current->events, builder->profile, replay_header(current->replay),
                         &current->backlog);
    add_regions(builder);
    tallier_catch_up(&current->tallier);
    current->names_come_last = replay_names_come_last(current->replay);
    struct backlog empty = current->handed_over;
    current->handed_over = current->backlog;
    current->backlog = empty;
}

static void add_backlog(struct profile_builder *builder)
{
    hand_over_backlog(builder);
    sums_add(&builder->current.sums, &builder->current.handed_over);
}

static void move_sums_to_profile(struct profile_builder *builder, bool last)
{
    struct current_recording *current = &builder->current;
    if (builder->options->depth == DEPTH_COUNTS)
        tallier_count(&current->tallier, &current->sums);
    else
        tallier_add(&current->tallier, &current->sums, last);
    if (builder->options->branches) {
        tallier_add_branches(&current->tallier, &current->branches);
        branch_sums_free(&current->branches);
    }
    if (current->sums.all.len > 2 * (size_t)SUMS_SIZE)
        sums_free(&current->sums); /* they will hardly grow so large again */
    else
        sums_clear(&current->sums);
}

static void flush(struct profile_builder *builder, bool last)
{
    background_wait(&builder->current.worker);
    describe_recording(builder->profile, &builder->current);
    add_backlog(builder);
    move_sums_to_profile(builder, last);
}

void profile_builder_flush(struct profile_builder *builder)
{
    if (builder->current.samples_added)
        flush(builder, false);
}

static void work_off_backlog(void *builder)
{
    struct current_recording *current = &((struct profile_builder *)builder)->current;
    sums_add(&current->sums, &current->handed_over);
    size_t limit = current->preloader.background.is_busy ? SUMS_SIZE_WHILE_PRELOADING : SUMS_SIZE;
    if (current->sums.all.len > limit && !current->names_come_last)
        move_sums_to_profile(builder, false);
}

static void between_samples(struct profile_builder *builder)
{
    struct current_recording *current = &builder->current;
    if (!replay_names_come_last(current->replay))
        preloader_poll(&current->preloader, replay_locations(current->replay));
    if (current->worker.is_busy && current->backlog.sums.len < BACKLOG_SIZE_MAX)
        return;
    hand_over_backlog(builder);
    if (current->uses_worker)
        background_start(&current->worker, work_off_backlog, builder);
    else
        work_off_backlog(builder);
}

/* False for a sample that the filter leaves out. */
static bool read_fields(struct profile_builder *builder, const struct replayed_sample *sample,
                        struct sum_key *key, uint64_t *period)
{
    const struct event_fields *fields =
        field_reader_take(&builder->fields, builder->current.replay, sample, period);
    if (!fields || !builder->fields.keys.count)
        return fields;
    struct profile_fields values = {0};
    for (size_t i = 0; i < FIELD_KEYS_MAX; i++) {
        if (!fields->keys[i])
            continue;
        char *text = trace_field_text(fields->keys[i], sample->sample->raw);
        values.texts[i] = profile_keep_text(builder->profile, text);
        values.decimals |= (uint64_t)(fields->keys[i]->type == TRACE_NUMBER && !strchr(text, 'x'))
                           << i;
        free(text);
    }
    key->fields = intern_bytes(&builder->profile->fields, &values, sizeof values);
    return true;
}

static void mark_weighed_events(struct profile_builder *builder)
{
    const struct current_recording *current = &builder->current;
    for (size_t i = 0; i < MIN(builder->fields.events.len, current->events.list.len); i++) {
        const struct trace_field *weight = builder->fields.events.at[i].weight;
        if (weight)
            builder->profile->events.at[current->events.list.at[i].in_profile].weighed_by =
                profile_keep_text(builder->profile, weight->name);
    }
}

void profile_builder_add(struct profile_builder *builder, const struct replayed_sample *sample)
{
    const struct profile_options *options = builder->options;
    struct current_recording *current = &builder->current;
    const struct origin *origin = &sample->sample->origin;
    struct summand summand = {origin->time, sample->period, sample->starts_record};
    struct sum_key key = {.event = sample->event_number};
    if ((options->only_blocked && sample->state != THREAD_BLOCKED) ||
        (options->omits_unsampled && sample->is_unsampled)) {
        current->passed_over += sample->starts_record;
        return;
    }
    if (unlikely(current->reads_fields) && !read_fields(builder, sample, &key, &summand.period))
        return;
    if (options->depth == DEPTH_COUNTS) {
        backlog_add(&current->backlog, key, NULL, 0, summand);
    } else {
        const struct chain *chain = replay_frames(
            current->replay, options->depth == DEPTH_STACKS ? WALK_ALL_FRAMES : WALK_SAMPLED_FRAME);
        key.thread = sample->thread;
        key.cpu = options->cpus ? origin->cpu : PROFILE_NONE;
        key.region = sample->region;
        key.truncated = chain->truncated;
        key.lacks_address = !chain->frames[0].address;
        if (unlikely(sample->state || options->slice_ns)) {
            background_wait(&current->worker);
            current->uses_worker = false;
            slicer_add(&current->slicer, &current->backlog, sample, key, chain, summand);
        } else {
            backlog_add(&current->backlog, key, chain->frames, chain->depth, summand);
        }
    }
    if (options->branches && sample->sample->branches.count)
        branch_sums_add(&current->branches, current->replay, sample);
    if (++current->samples_added % POLL_INTERVAL == 0)
        between_samples(builder);
}

/* As samples of a thread of its own, spread over the run, so that every view has it. */
static void add_unsampled(struct profile_builder *builder, const struct replay_summary *summary)
{
    struct current_recording *current = &builder->current;
    struct extra_unsampled left;
    struct sum_key key = {.cpu = PROFILE_NONE, .unsampled = true};
    if (builder->options->depth == DEPTH_COUNTS || current->reads_fields ||
        builder->options->only_blocked || builder->options->omits_unsampled ||
        !replay_unsampled(current->replay, &left, &key.thread, &key.region))
        return;
    key.event = left.event;
    if (replay_waits(current->replay)->roles.at[left.event].state)
        key.timing = profile_number_timing(
            builder->profile,
            &(struct profile_timing){.waker_tid = PROFILE_NONE, .state = THREAD_ON_CPU});
    left.samples = MIN(left.samples, STAND_INS_MAX);
    uint64_t step = (summary->last_sample - summary->first_sample) / left.samples;
    for (uint64_t time = summary->first_sample; left.samples; left.samples--, time += step) {
        uint64_t period = left.period / left.samples;
        backlog_add(&current->backlog, key, NULL, 0, (struct summand){time, period, false});
        left.period -= period;
        if (left.samples % POLL_INTERVAL == 0)
            add_backlog(builder);
    }
}

static void close_recording(struct profile_builder *builder)
{
    struct current_recording *current = &builder->current;
    background_free(&current->worker);
    field_reader_end(&builder->fields, current->replay);
    preloader_free(&current->preloader);
    tallier_free(&current->tallier);
    slicer_free(&current->slicer);
    backlog_free(&current->backlog);
    backlog_free(&current->handed_over);
    sums_free(&current->sums);
    branch_sums_free(&current->branches);
    event_numbers_free(&current->events);
    VEC_FREE(&current->calls);
    struct binaries *binaries = replay_close_keeping_binaries(current->replay);
    if (binaries)
        namer_keep(&builder->namer, binaries);
    current->replay = NULL;
}

void profile_builder_end(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    struct current_recording *current = &builder->current;
    struct replay_summary summary = replay_summary(current->replay);
    background_wait(&current->worker);
    add_unsampled(builder, &summary);
    flush(builder, true);
    mark_weighed_events(builder);
    tallier_end_timeline(&current->tallier, current->calls.at, current->calls.len);
    struct profile_recording *recording = &profile->recordings.at[profile->recordings.len - 1];
    recording->is_filtered_out = summary.samples && profile->samples_taken == current->taken_before;
    recording->hides_unsampled =
        !text_starts_with(replay_header(current->replay)->tool ?: "", "tacho");
    if (summary.ranks != NO_RANK)
        builder->ranks = MAX(builder->ranks, summary.ranks);
    builder->lacks_cpus |= current->events.lacks_cpus;

    struct notes *notes = replay_notes(current->replay);
    note_repeated_events(&current->events, profile, summary.name, notes);
    note_what_waits_lack(replay_waits(current->replay), builder->options, summary.name, notes);
    if (builder->options->naming.lines)
        note_absent_binaries(replay_binaries(current->replay), notes);
    if (current->calls.len == SPANS_MAX)
        notes_add(notes, NOTE_CAVEAT, "timeline-cut",
                  "The timeline shows only the first %s calls of regions.",
                  format_count(SPANS_MAX).text);
    note_merger_add(&builder->notes, notes, profile->recordings.len);
    close_recording(builder);
}

int profile_builder_import(struct profile_builder *builder, const struct imported *imported,
                           const char *path, const struct filter *filter, struct tacho_error *error)
{
    note_merger_add(&builder->notes, &imported->notes, builder->profile->recordings.len + 1);
    return profile_add_imported(&builder->namer, imported, path, builder->options, filter, error);
}

static void note_nameless_code(const struct profile_builder *builder)
{
    const struct profile *profile = builder->profile;
    const struct profile_options *options = builder->options;
    uint32_t event = profile_main_event(profile);
    if (options->event && profile_find_event(profile, options->event, &event, NULL) < 0)
        return;
    namer_add_notes(&builder->namer, event);
    for (uint32_t other = 0; options->shows_all_events && other < profile->events.len; other++)
        if (other != event)
            namer_add_notes(&builder->namer, other);
}

static int check_fields(const struct profile_builder *builder, struct tacho_error *error)
{
    const char *stray = field_reader_stray_key(&builder->fields);
    if (!stray)
        return field_reader_check(&builder->fields, error);
    sort_key_refuse(stray, error);
    return FIELD_MISTAKE;
}

int profile_builder_check_early(struct profile_builder *builder, struct tacho_error *error)
{
    field_reader_see_events(&builder->fields, builder->current.replay);
    return check_fields(builder, error);
}

int profile_builder_finish(struct profile_builder *builder, const struct filter *filter,
                           struct tacho_error *error)
{
    struct profile *profile = builder->profile;
    const struct profile_options *options = builder->options;
    note_merger_tell(&builder->notes, "recording", NULL, &profile->notes);
    note_nameless_code(builder);
    if (!options->compares) {
        note_missing_ranks(profile, builder->ranks);
        if (options->depth == DEPTH_STACKS)
            note_uneven_stacks(profile);
        note_uneven_inlining(profile);
    }
    note_what_filters_hide(profile, filter);
    if ((options->cpus || filter->cpus) && builder->lacks_cpus)
        note_no_cpus(&profile->notes);
    if (!profile->has_waits &&
        (options->only_blocked || options->follows_wakers || filter->min_wait_ns)) {
        error_describe(error, -ENODATA, "the recording has no waits, which %s needs",
                       filter->min_wait_ns     ? "--min-wait"
                       : options->only_blocked ? "--sort waker"
                                               : "--wakers");
        error_remedy(error, "Record with `tacho record --off-cpu`.");
        return -ENODATA;
    }
    return (options->compares ? 0 : profile_check_units(profile, error)) ?: check_fields(builder, error)
               ?: filter_check_regions(filter, &builder->region_names, error);
}

void profile_builder_free(struct profile_builder *builder)
{
    if (builder->current.replay)
        close_recording(builder);
    namer_free(&builder->namer);
    address_book_free(&builder->addresses);
    note_merger_free(&builder->notes);
    interner_free(&builder->region_names);
    free(builder);
}
