#include "profile/tallies.h"

#include "base/text.h"
#include "symbol/source.h"

static void count_sum(struct tallier *tallier, const struct sum *sum)
{
    struct profile *profile = tallier->profile;
    const struct sum_key *key = &sum->key;
    struct profile_event *event =
        &profile->events.at[tallier->events->list.at[key->event].in_profile];
    weight_add(&event->weight, sum->weight);
    event->state_ns[timing_of(profile, key->timing)->state] += sum->weight.period;
    event->stand_ins += key->unsampled ? sum->weight.samples : 0;
    profile->samples_taken += sum->records;
}

void tallier_count(struct tallier *tallier, const struct sums *sums)
{
    for (const struct sum *sum = NULL; (sum = sums_next(sums, sum));)
        count_sum(tallier, sum);
}

/* Adds a thread when it is first used, so that those filtered out are not there. */
static uint32_t thread_of(struct tallier *tallier, uint32_t number)
{
    struct profile *profile = tallier->profile;
    while (tallier->threads.len <= number)
        VEC_PUSH(&tallier->threads, 0);
    if (!tallier->threads.at[number]) {
        const struct named_thread *thread = tallier->known_threads.items.at[number].bytes;
        VEC_PUSH(&profile->threads,
                 {profile_keep_text(profile, thread->comm), thread->pid, thread->tid,
                  (uint32_t)profile->recordings.len - 1, thread->cgroup});
        tallier->threads.at[number] = (uint32_t)profile->threads.len;
    }
    return tallier->threads.at[number] - 1;
}

static uint32_t address_at(struct tallier *tallier, uint32_t location)
{
    return address_of(tallier->addresses, tallier->profile, &tallier->named,
                      &tallier->known_locations, location & ~LOCATION_INFERRED);
}

static bool is_in_tracer(const struct tallier *tallier, uint32_t location)
{
    struct frame_run run = tallier->named.runs.at[location & ~LOCATION_INFERRED];
    const struct profile_function *function =
        frame_function(tallier->profile, tallier->named.frames.at[run.start + run.count - 1]);
    return tallier->profile->dsos.at[function->dso].is_kernel &&
           (text_starts_with(function->name, "perf_trace_") ||
            text_starts_with(function->name, "__traceiter_") ||
            text_starts_with(function->name, "perf_syscall_"));
}

/* A tracepoint's stack starts where it fired, and not in the code that reports it. */
static const uint32_t *locations_of(const struct tallier *tallier, const struct sum *sum,
                                    size_t *depth)
{
    const uint32_t *locations = sum->locations;
    *depth = sum->key.depth;
    const struct profile_event *event =
        &tallier->profile->events.at[tallier->events->list.at[sum->key.event].in_profile];
    if (!event->is_tracepoint)
        return locations;
    size_t skipped = event->is_call && tallier->starts_at_callers && *depth > 1;
    while (skipped + 1 < *depth && is_in_tracer(tallier, locations[skipped]))
        skipped++;
    *depth -= skipped;
    return locations + skipped;
}

/* With no stack or weight yet. */
static struct profile_tally tally_of(struct tallier *tallier, const struct sum *sum)
{
    size_t depth;
    const uint32_t *locations = locations_of(tallier, sum, &depth);
    const struct sum_key *key = &sum->key;
    return (struct profile_tally){
        .event = tallier->events->list.at[key->event].in_profile,
        .thread = thread_of(tallier, key->thread),
        .stack = PROFILE_NONE,
        .cpu = key->cpu,
        .region = key->region == NO_REGION ? PROFILE_NONE : tallier->first_region + key->region,
        .fields = key->fields,
        .timing = key->timing,
        .address = tallier->addresses && depth ? address_at(tallier, *locations) : PROFILE_NONE,
    };
}

/* Sums that differ only in their addresses within functions meet in one tally, unless it has one.
 */
static uint32_t find_or_add_tally(struct tallier *tallier, const struct profile_tally *tally)
{
    static const size_t key_size = offsetof(struct profile_tally, address) + sizeof tally->address;
    struct profile *profile = tallier->profile;
    uint32_t next = (uint32_t)profile->tallies.len;
    if (tally->stack == profile->stacks.len) {
        const struct interned *frames = &profile->stack_frames.items.at[tally->stack];
        VEC_PUSH(&profile->stacks, {frames->bytes, (uint32_t)(frames->size / sizeof(uint32_t))});
        VEC_PUSH(&tallier->first_tallies, next);
        VEC_PUSH(&profile->tallies, *tally);
        return next;
    }
    if (tally->stack >= tallier->first_stack) {
        uint32_t first = tallier->first_tallies.at[tally->stack - tallier->first_stack];
        if (memcmp(&profile->tallies.at[first], tally, key_size) == 0)
            return first;
    }
    uint32_t further = intern_bytes(&tallier->further_keys, tally, key_size);
    if (further == tallier->further_tallies.len) {
        VEC_PUSH(&tallier->further_tallies, next);
        VEC_PUSH(&profile->tallies, *tally);
    }
    return tallier->further_tallies.at[further];
}

static void keep_waiting_sums(struct tallier *tallier)
{
    struct profile *profile = tallier->profile;
    uint32_t stacks[INTERN_BATCH];
    size_t count = intern_batch_run(&tallier->stacks, &profile->stack_frames, stacks);
    for (size_t i = 0; i < count; i++) {
        const struct sum *sum = tallier->waiting[i];
        struct profile_tally tally = tally_of(tallier, sum);
        tally.stack = stacks[i];
        uint32_t number = tallier->tallies.at[sum->number] = find_or_add_tally(tallier, &tally);
        weight_add(&profile->tallies.at[number].weight, sum->weight);
    }
}

static __attribute__((noinline)) uint32_t *put_run(struct tallier *tallier, uint32_t *to,
                                                   uint32_t location)
{
    struct frame_run run = tallier->named.runs.at[location & ~LOCATION_INFERRED];
    for (const uint32_t *frame = tallier->named.frames.at + run.start; run.count--; frame++)
        *to++ =
            location & LOCATION_INFERRED ? namer_inferred_frame(tallier->namer, *frame) : *frame;
    return to;
}

/* Most locations are one frame, as they were recorded. */
static uint32_t *put_located(struct tallier *tallier, uint32_t *to, const uint32_t *locations,
                             size_t depth)
{
    const struct frame_run *runs = tallier->named.runs.at;
    const uint32_t *frames = tallier->named.frames.at;
    for (const uint32_t *end = locations + depth; locations < end; locations++) {
        if (likely(!(*locations & LOCATION_INFERRED) && runs[*locations].count == 1))
            *to++ = frames[runs[*locations].start];
        else
            to = put_run(tallier, to, *locations);
    }
    return to;
}

/* Puts them in the batch, as its next item. */
static struct profile_stack put_frames(struct tallier *tallier, const struct sum *sum)
{
    size_t depth;
    const uint32_t *locations = locations_of(tallier, sum, &depth);
    const struct profile_timing *timing = timing_of(tallier->profile, sum->key.timing);
    struct bytes *out = &tallier->stacks.bytes;
    uint32_t *first = put_room(out, (depth * INLINE_DEPTH_MAX + 2) * sizeof *first), *to = first;
    if (unlikely(timing->shows_waker)) {
        to = put_located(tallier, to, locations, timing->waker_depth);
        *to++ = namer_waker_frame(tallier->namer, timing);
    }
    if (unlikely(timing->state == THREAD_RUNNABLE) && sum->key.lacks_address)
        *to++ = namer_runnable_frame(tallier->namer);
    else
        to = put_located(tallier, to, locations + timing->waker_depth, depth - timing->waker_depth);
    if (sum->key.truncated)
        *to++ = namer_truncated_frame(tallier->namer);
    if (sum->key.unsampled)
        *to++ = namer_unsampled_frame(tallier->namer);
    out->len = (size_t)((uint8_t *)to - out->at);
    return (struct profile_stack){first, (uint32_t)(to - first)};
}

static void add_sum(struct tallier *tallier, const struct sum *sum)
{
    struct profile_stack stack = put_frames(tallier, sum);
    count_sum(tallier, sum);
    const struct sum_key *key = &sum->key;
    namer_count(tallier->namer, tallier->events->list.at[key->event].in_profile,
                key->lacks_address ? PROFILE_NONE : stack.frames[0], sum->weight);
    if (tallier->sink) {
        struct profile_tally tally = tally_of(tallier, sum);
        tally.weight = sum->weight;
        tallier->sink(tallier->sink_context, &tally, stack);
        tallier->stacks.bytes.len = 0;
        return;
    }
    tallier->waiting[tallier->stacks.count] = sum;
    if (intern_batch_end_item(&tallier->stacks))
        keep_waiting_sums(tallier);
}

static bool takes_location(const struct tallier *tallier, uint32_t location)
{
    uint32_t number = tallier->named.frames.at[tallier->named.runs.at[location].start];
    const struct profile *profile = tallier->profile;
    const struct profile_frame *frame = &profile->frames.at[number];
    const struct profile_function *function = frame_function(profile, number);
    const struct profile_dso *dso = &profile->dsos.at[function->dso];
    struct code_names code = {dso->name, dso->path, function->name, frame->file, frame->line};
    return filter_takes_code(replay_filter(tallier->replay), &code);
}

static bool is_excluded(struct tallier *tallier, uint32_t location)
{
    enum { EXCLUDED = 1, KEPT };
    uint64_t *verdict = map_at(&tallier->exclusions, location);
    struct frame_run run = tallier->named.runs.at[location];
    for (uint32_t i = run.start; !*verdict && i < run.start + run.count; i++)
        if (filter_excludes(replay_filter(tallier->replay),
                            frame_function(tallier->profile, tallier->named.frames.at[i])->name))
            *verdict = EXCLUDED;
    *verdict = *verdict ?: KEPT;
    return *verdict == EXCLUDED;
}

/* A waker's frames have no say. */
static bool is_wanted(struct tallier *tallier, const struct sum *sum)
{
    const struct filter *filter = replay_filter(tallier->replay);
    size_t depth, first = timing_of(tallier->profile, sum->key.timing)->waker_depth;
    const uint32_t *locations = locations_of(tallier, sum, &depth);
    for (size_t i = first; filter->excluded.texts.len && i < depth; i++)
        if (is_excluded(tallier, locations[i] & ~LOCATION_INFERRED))
            return false;
    return !filter_looks_at_code(filter) ||
           (depth && takes_location(tallier, locations[first] & ~LOCATION_INFERRED));
}

void tallier_add_branches(struct tallier *tallier, const struct branch_sums *sums)
{
    bool filters = sums->list.len && filter_looks_at_code(replay_filter(tallier->replay));
    VEC_EACH(sum, &sums->list) {
        if (filters && !takes_location(tallier, sum->from))
            continue;
        struct profile_branch branch = *sum;
        branch.event = tallier->events->list.at[sum->event].in_profile;
        branch.from = address_at(tallier, sum->from);
        branch.to = address_at(tallier, sum->to);
        if (sum->since != PROFILE_NONE)
            branch.since = address_at(tallier, sum->since);
        profile_add_branch(tallier->addresses, tallier->profile, &branch);
    }
}

static const struct profile_recording *recording_of(const struct tallier *tallier)
{
    return &tallier->profile->recordings.at[tallier->profile->recordings.len - 1];
}

static uint64_t since_start(const struct profile_recording *recording, uint64_t time)
{
    return MAX(MIN(time, recording->end_ns), recording->start_ns) - recording->start_ns;
}

/* Their times stay on the recording's clock for now: a long wait may yet move its start. */
static void add_samples(struct tallier *tallier, const struct sums *sums)
{
    VEC_EACH(sample, &sums->samples)
        if (tallier->tallies.at[sample->tally] != PROFILE_NONE)
            VEC_PUSH(&tallier->profile->samples,
                     {sample->time_ns, sample->period, tallier->tallies.at[sample->tally]});
}

void tallier_catch_up(struct tallier *tallier)
{
    interner_mirror(&tallier->known_threads, replay_threads(tallier->replay));
    interner_mirror(&tallier->known_locations, replay_locations(tallier->replay));
}

void tallier_add(struct tallier *tallier, const struct sums *sums, bool last)
{
    const struct replay *replay = tallier->replay;
    namer_name(tallier->namer, replay_binaries(replay), &tallier->known_locations, last,
               &tallier->named);
    bool filters =
        filter_looks_at_code(replay_filter(replay)) || replay_filter(replay)->excluded.texts.len;
    VEC_RESERVE(&tallier->tallies, sums->count);
    for (const struct sum *sum = NULL; (sum = sums_next(sums, sum));) {
        tallier->tallies.at[sum->number] = PROFILE_NONE;
        if (!filters || is_wanted(tallier, sum))
            add_sum(tallier, sum);
    }
    keep_waiting_sums(tallier);
    add_samples(tallier, sums);
}

/* A call goes to the last name under which its thread has samples. */
void tallier_end_timeline(struct tallier *tallier, const struct region_call *calls, size_t count)
{
    const struct profile_recording *recording = recording_of(tallier);
    for (size_t i = tallier->first_sample; i < tallier->profile->samples.len; i++) {
        struct profile_sample *sample = &tallier->profile->samples.at[i];
        sample->time_ns = since_start(recording, sample->time_ns);
    }
    profile_sort_samples(tallier->profile, tallier->first_sample);
    struct map thread_of_tid = {0};
    for (uint32_t i = 0; i < tallier->threads.len; i++)
        if (tallier->threads.at[i])
            *map_at(&thread_of_tid, replay_thread(tallier->replay, i)->tid) =
                tallier->threads.at[i] - 1;
    for (size_t i = 0; i < count; i++) {
        const struct region_call *call = &calls[i];
        const uint64_t *thread = map_find(&thread_of_tid, call->tid);
        if (thread && call->end >= recording->start_ns && call->start <= recording->end_ns)
            VEC_PUSH(&tallier->profile->spans,
                     {since_start(recording, call->start), since_start(recording, call->end),
                      (uint32_t)*thread, tallier->first_region + call->path});
    }
    map_free(&thread_of_tid);
}

void tallier_free(struct tallier *tallier)
{
    interner_free(&tallier->known_threads);
    interner_free(&tallier->known_locations);
    named_locations_free(&tallier->named);
    interner_free(&tallier->further_keys);
    VEC_FREE(&tallier->further_tallies);
    VEC_FREE(&tallier->first_tallies);
    VEC_FREE(&tallier->stacks.bytes);
    VEC_FREE(&tallier->threads);
    VEC_FREE(&tallier->tallies);
    map_free(&tallier->exclusions);
}
