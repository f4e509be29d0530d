/* Samples are first added up by their locations, which costs one lookup each. Whenever those sums
 * outgrow the caches, and at the end, their new locations are named and they become tallies. */
#include "profile/load.h"

#include "base/text.h"
#include "profile/preload.h"
#include "support/note_merger.h"
#include "support/numbers.h"

enum {
    POLL_INTERVAL = 1 << 12, /* samples */
    SUMS_SIZE = 4 << 20,
    SUMS_SIZE_WHILE_PRELOADING = 32 << 20,
};

struct loader {
    struct profile *profile;
    const struct load_options *options;
    struct namer namer;
    struct map event_of_name;
    struct interner region_names;
    struct note_merger notes; /* of the recordings */
    uint32_t ranks;
    bool lacks_cpus;
};

/* The work on one recording. */
struct reading {
    struct loader *loader;
    struct replay *replay;
    struct sums sums;
    struct tallier tallier;
    struct preloader preloader;
    VEC(struct region_call) calls; /* for the timeline */
    uint64_t samples_taken_before; /* from earlier recordings */
    VEC(bool) is_sampled;          /* by the recording's events */
};

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* On a hybrid CPU, the upper half of a generic event's config names the PMU. */
static uint64_t family_of(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t generic = (uint32_t)attr->config;
    return is_generic && attr->config != generic ? (uint64_t)(attr->type + 1) << 32 | generic : 0;
}

static uint32_t event_of(struct loader *loader, const struct recorded_event *recorded)
{
    const struct perf_event_attr *attr = &recorded->attr;
    const char *name = profile_keep_text(loader->profile, recorded->name);
    uint64_t *known = map_at(&loader->event_of_name, (uintptr_t)name);
    if (!*known) {
        bool in_ns = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
                     is_software(attr, PERF_COUNT_SW_TASK_CLOCK) || text_equal(name, OFF_CPU_EVENT);
        VEC_PUSH(&loader->profile->events,
                 {.name = name, .in_ns = in_ns, .family = family_of(attr)});
        *known = loader->profile->events.len;
    }
    loader->profile->events.at[*known - 1].has_stacks |= attr_has_stacks(attr);
    loader->profile->events.at[*known - 1].lacks_stacks |= !attr_has_stacks(attr);
    loader->lacks_cpus |= !(attr->sample_type & PERF_SAMPLE_CPU);
    return (uint32_t)*known - 1;
}

/* An event that only tracks mappings is left out, unless it turns out to have samples. */
static void add_events(struct reading *reading)
{
    const struct header *header = &reading->replay->reader.header;
    struct tallier *tallier = &reading->tallier;
    for (size_t i = tallier->events.len; i < header->events.len; i++) {
        bool tracks = i && is_software(&header->events.at[i].attr, PERF_COUNT_SW_DUMMY);
        VEC_PUSH(&tallier->events,
                 tracks ? PROFILE_NONE : event_of(reading->loader, &header->events.at[i]));
        VEC_PUSH(&reading->is_sampled, false);
    }
    for (size_t sum = 0; sum < reading->sums.totals.len; sum++) {
        uint32_t number = sum_key(&reading->sums, sum)->event;
        reading->is_sampled.at[number] = true;
        if (tallier->events.at[number] == PROFILE_NONE)
            tallier->events.at[number] = event_of(reading->loader, &header->events.at[number]);
    }
}

static void add_regions(struct reading *reading)
{
    struct profile *profile = reading->loader->profile;
    const struct regions *regions = &reading->replay->regions;
    uint32_t first = reading->tallier.first_region;
    while (profile->regions.len - first < regions->paths.items.len) {
        const struct region_path *path =
            region_path(regions, (uint32_t)profile->regions.len - first);
        const char *name = interned_text(&regions->names, path->name);
        VEC_PUSH(&profile->regions,
                 {profile_keep_text(profile, name),
                  path->parent == NO_REGION ? PROFILE_NONE : first + path->parent});
        intern(&reading->loader->region_names, name);
    }
}

static void move_sums_to_profile(struct reading *reading, bool last)
{
    struct profile *profile = reading->loader->profile;
    profile->recordings.at[profile->recordings.len - 1].rank = reading->replay->rank;
    sums_settle(&reading->sums);
    add_events(reading);
    add_regions(reading);
    if (reading->loader->options->depth == LOAD_COUNTS)
        tallier_count(&reading->tallier, &reading->sums);
    else
        tallier_add(&reading->tallier, &reading->sums, last);
    sums_clear(&reading->sums);
}

static void report_progress(const struct reading *reading, const char *doing, double done)
{
    const struct load_options *options = reading->loader->options;
    if (options->progress)
        options->progress(options->progress_context, doing, reading->replay->reader.input.name,
                          done);
}

static void between_samples(struct reading *reading)
{
    report_progress(reading, "Reading", reader_progress(&reading->replay->reader));
    if (replay_names_come_last(reading->replay))
        return;
    preloader_poll(&reading->preloader, &reading->replay->chains.locations);
    if (reading->sums.size > (reading->preloader.is_busy ? SUMS_SIZE_WHILE_PRELOADING : SUMS_SIZE))
        move_sums_to_profile(reading, false);
}

static void add_sample(struct reading *reading, const struct replayed_sample *sample)
{
    const struct load_options *options = reading->loader->options;
    const struct origin *origin = &sample->sample->origin;
    struct summand summand = {origin->time, sample->period, sample->starts_record};
    struct sum_key key = {.event = sample->event_number};
    if (options->depth == LOAD_COUNTS) {
        sums_add(&reading->sums, &key, NULL, 0, summand);
        return;
    }
    const struct chain *chain = replay_chain(reading->replay, options->depth == LOAD_STACKS);
    key.thread = sample->thread;
    key.cpu = options->cpus ? origin->cpu : PROFILE_NONE;
    key.region = sample->region;
    key.truncated = chain->truncated;
    key.lacks_address = !chain->addresses[0];
    sums_add(&reading->sums, &key, chain->locations, chain->depth, summand);
}

static void keep_call(void *context, const struct region_call *call)
{
    struct reading *reading = context;
    if (reading->calls.len < SPANS_MAX)
        VEC_PUSH(&reading->calls, *call);
}

static void start_recording(struct reading *reading, const char *path)
{
    struct loader *loader = reading->loader;
    struct profile *profile = loader->profile;
    const struct load_options *options = loader->options;
    reading->tallier = (struct tallier){
        .profile = profile,
        .namer = &loader->namer,
        .replay = reading->replay,
        .sink = options->sink,
        .sink_context = options->sink_context,
        .first_region = (uint32_t)profile->regions.len,
        .first_stack = profile->stacks.len,
        .first_sample = profile->samples.len,
    };
    /* Later recordings mostly share the first one's. */
    reading->preloader.debug_information =
        !profile->recordings.len && (options->naming.inlines || options->naming.lines);
    if (options->timeline) {
        reading->sums.keeps_samples = true;
        reading->replay->regions.on_call = keep_call;
        reading->replay->regions.context = reading;
        reading->replay->regions.tells_unclosed = true;
    }
    VEC_PUSH(&profile->recordings, {.path = profile_keep_text(profile, path)});
}

static void describe_recording(struct profile *profile, const struct replay *replay)
{
    struct profile_recording *recording = &profile->recordings.at[profile->recordings.len - 1];
    const struct header *header = &replay->reader.header;
    char *description = replay_describe(replay);
    recording->command = profile_keep_text(profile, replay->command ?: header->command ?: "");
    recording->host = profile_keep_text(profile, replay->host ?: header->host ?: "");
    recording->cpu = profile_keep_text(profile, header->cpu ?: "");
    recording->header = profile_keep_text(profile, description);
    recording->start_ns = replay->first_sample;
    recording->end_ns = replay->last_sample;
    free(description);
}

static void note_repeated_events(const struct reading *reading)
{
    struct profile *profile = reading->loader->profile;
    struct map seen = {0};
    for (size_t i = 0; i < reading->is_sampled.len; i++) {
        uint32_t event = reading->tallier.events.at[i];
        if (reading->is_sampled.at[i] && (*map_at(&seen, event))++ == 1)
            notes_add_on(&profile->notes, NOTE_CAVEAT, "repeated-event",
                         profile->events.at[event].name,
                         "%s has several events named %s. Their samples are added up, so the same "
                         "work may count more than once.",
                         reading->replay->reader.input.name, profile->events.at[event].name);
    }
    map_free(&seen);
}

static void end_recording(struct reading *reading)
{
    struct profile *profile = reading->loader->profile;
    const struct replay *replay = reading->replay;
    report_progress(reading, "Finding the symbols of", -1);
    move_sums_to_profile(reading, true);
    tallier_end_timeline(&reading->tallier, reading->calls.at, reading->calls.len);
    describe_recording(profile, replay);
    profile->recordings.at[profile->recordings.len - 1].is_filtered_out =
        replay->samples_seen && profile->samples_taken == reading->samples_taken_before;
    profile->samples_recorded += replay->samples_seen;
    profile->lost += losses_total(&replay->losses);
    note_merger_add(&reading->loader->notes, &replay->notes, profile->recordings.len);
    note_repeated_events(reading);
    if (reading->loader->options->naming.lines)
        note_absent_binaries(replay->binaries, &profile->notes);
    if (reading->calls.len == SPANS_MAX)
        notes_add(&profile->notes, NOTE_CAVEAT, "timeline-cut",
                  "The timeline shows only the first %s calls of regions.",
                  format_count(SPANS_MAX).text);
    if (replay->ranks != NO_RANK)
        reading->loader->ranks = MAX(reading->loader->ranks, replay->ranks);
}

static int read_recording(struct reading *reading, const char *path, struct tacho_error *error)
{
    start_recording(reading, path);
    const struct replayed_sample *sample;
    int status;
    for (uint64_t count = 1; (status = replay_next(reading->replay, &sample, error)) > 0; count++) {
        add_sample(reading, sample);
        if (count % POLL_INTERVAL == 0)
            between_samples(reading);
    }
    if (status == 0)
        end_recording(reading);
    return status;
}

static int load_recording(struct loader *loader, const char *path, struct tacho_error *error)
{
    struct reading reading = {.loader = loader,
                              .samples_taken_before = loader->profile->samples_taken};
    int status = replay_open(&reading.replay, path, &loader->options->replay, error);
    if (status == 0)
        status = read_recording(&reading, path, error);
    preloader_free(&reading.preloader);
    tallier_free(&reading.tallier);
    sums_free(&reading.sums);
    VEC_FREE(&reading.calls);
    VEC_FREE(&reading.is_sampled);
    struct binaries *binaries = reading.replay->binaries;
    reading.replay->binaries = NULL;
    replay_close(reading.replay);
    if (binaries)
        namer_keep(&loader->namer, binaries);
    return status;
}

static void note_missing_ranks(const struct loader *loader)
{
    struct map present = {0};
    VEC_EACH(recording, &loader->profile->recordings)
        if (recording->rank < loader->ranks)
            map_at(&present, recording->rank);
    uint32_t first = 0;
    while (map_find(&present, first))
        first++;
    if (present.len > 1 && present.len < loader->ranks && !loader->options->compares)
        notes_add(&loader->profile->notes, NOTE_INCOMPLETE, "missing-ranks",
                  "Only %zu of the job's %u ranks are here; the first that is missing is rank %u.",
                  present.len, loader->ranks, first);
    map_free(&present);
}

static void note_uneven_stacks(struct profile *profile)
{
    VEC_EACH(event, &profile->events)
        if (event->weight.samples && has_uneven_stacks(event))
            notes_add_on(
                &profile->notes, NOTE_INCOMPLETE, "uneven-stacks", event->name,
                "Some of the samples of %s were recorded without call stacks, so the totals "
                "of callers are too low.",
                event->name);
}

static void note_uneven_inlining(struct profile *profile)
{
    struct map inlining = {0}; /* the names of binaries */
    VEC_EACH(frame, &profile->frames)
        if (frame->inlined)
            map_at(&inlining,
                   (uintptr_t)profile->dsos.at[profile->functions.at[frame->function].dso].name);
    VEC_EACH(dso, &profile->dsos) {
        if (dso->has_debug_information || !map_find(&inlining, (uintptr_t)dso->name))
            continue;
        notes_add_on(&profile->notes, NOTE_CAVEAT, "uneven-inlines", dso->name,
                     "Only some builds of %s show their inlined functions, so the shares of those "
                     "are too low: for another, %s. --no-inline treats all alike.",
                     dso->name, dso->absence ?: "there is no debug information");
        map_remove(&inlining, (uintptr_t)dso->name);
    }
    map_free(&inlining);
}

static void explain_filters(const struct loader *loader)
{
    struct profile *profile = loader->profile;
    note_emptiness(&profile->notes, profile->samples_recorded, profile->samples_taken);
    const struct filter *filter = &loader->options->replay.filter;
    if (!profile->samples_taken && filter_looks_at_symbols(filter)) {
        char *hidden = profile_explain_hidden_inlines(profile);
        if (hidden)
            notes_add(&profile->notes, NOTE_CAVEAT, "hidden-inlines", "%s", hidden);
        free(hidden);
    }
    bool by_cpu = loader->options->cpus || filter->cpus;
    if (by_cpu && loader->lacks_cpus)
        notes_add(&profile->notes, NOTE_CAVEAT, "no-cpus", NO_CPUS_NOTE);
}

int profile_load(struct profile *profile, const char *const *paths, size_t count,
                 const struct load_options *options, struct tacho_error *error)
{
    *profile = (struct profile){0};
    struct loader loader = {profile, options,
                            .namer = {.profile = profile, .options = options->naming}};
    int status = 0;
    for (size_t i = 0; !status && i < count; i++)
        status = load_recording(&loader, paths[i], error);
    if (!status)
        status = filter_check_regions(&options->replay.filter, &loader.region_names, error);
    note_merger_tell(&loader.notes, "recording", NULL, &profile->notes);
    note_merger_free(&loader.notes);
    namer_add_notes(&loader.namer);
    note_missing_ranks(&loader);
    if (options->depth == LOAD_STACKS && !options->compares)
        note_uneven_stacks(profile);
    if (!options->compares)
        note_uneven_inlining(profile);
    explain_filters(&loader);
    namer_free(&loader.namer);
    map_free(&loader.event_of_name);
    interner_free(&loader.region_names);
    return status;
}
