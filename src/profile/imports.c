#include "profile/imports.h"

#include "base/text.h"
#include "profile/facts.h"
#include "profile/sort_keys.h"
#include "profile/timing.h"
#include "replay/time_of_day.h"
#include "support/printable.h"

#define UNNAMED_EVENT "samples"
#define UNNAMED_WEIGHT "weight"

struct importer {
    struct profile *profile;
    struct namer *namer;
    const struct imported *imported;
    const struct profile_options *options;
    const struct filter *filter;
    struct profile_recording *recording;
    struct slicer slicer;

    /* The profile's numbers, by the imported ones. */
    uint32_t *events;
    uint32_t *frames; /* PROFILE_NONE for one that is not to be shown */
    struct named_stack {
        uint32_t number;
        bool is_known, is_wanted;
    } * stacks;

    uint32_t first_thread, first_tally;
    struct interner threads, tallies;
    VEC(uint32_t) stack;
};

static int check_needs(const struct importer *importer, struct tacho_error *error)
{
    const struct filter *filter = importer->filter;
    const struct fact_need needs[] = {
        {filter->comms.texts.len > 0, FACT_COMM, "--comms"},
        {filter->pids.len > 0, FACT_PID, "--pid"},
        {filter->tids.len > 0, FACT_TID, "--tid"},
        {filter->cpus, FACT_CPU, "--cpu"},
        {filter->times.ranges.len > 0, FACT_TIME, "--time"},
        {importer->options->slice_ns > 0, FACT_TIME, "--sort time"},
        {filter->dsos.texts.len > 0, FACT_DSO, "--dsos"},
        {filter->srclines.texts.len > 0, FACT_LINE, "--srcline"},
        {filter->regions.texts.len > 0, FACT_REGION, "--region"},
        {filter->slowest > 0, FACT_REGION, "--slowest"},
        {filter->fields, FACT_FIELDS, "--filter"},
        {filter->weight, FACT_FIELDS, "--weight"},
    };
    if (importer->options->fields.count)
        return sort_key_refuse(importer->options->fields.names[0], error);
    VEC_EACH(range, &filter->times.ranges)
        if (time_point_is_of_day(range->from) || time_point_is_of_day(range->to))
            return time_of_day_refuse(importer->recording->path, error);
    return profile_check_facts(importer->profile, needs, COUNT_OF(needs), error);
}

static const char *header_of(struct profile *profile, const struct imported *imported)
{
    const char *const lines[][2] = {{"format", imported->format},
                                    {"hostname", imported->host},
                                    {"cpudesc", imported->cpu},
                                    {"cmdline", imported->command}};
    char *text = text_copy("");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char *value = printable(lines[i][1] ?: "", "");
        if (*value)
            text_append(&text, "", "# %s : %s\n", lines[i][0], value);
        free(value);
    }
    const char *header = profile_keep_text(profile, text);
    free(text);
    return header;
}

static struct profile_recording *add_recording(struct profile *profile,
                                               const struct imported *imported, const char *path)
{
    struct profile_recording recording = {
        .path = profile_keep_text(profile, path),
        .command = profile_keep_text(profile, imported->command ?: ""),
        .host = profile_keep_text(profile, imported->host ?: ""),
        .cpu = profile_keep_text(profile, imported->cpu ?: ""),
        .header = header_of(profile, imported),
        .rank = PROFILE_NONE,
        .date_ns = imported->date_ns,
        .length_ns = imported->length_ns,
        .lacks = ALL_FACTS & ~imported->facts,
        .hides_unsampled = imported->hides_unsampled,
    };
    if (imported->facts & FACT_TIME) {
        recording.start_ns = UINT64_MAX;
        VEC_EACH(sample, &imported->samples) {
            recording.start_ns = MIN(recording.start_ns, sample->time_ns);
            recording.end_ns = MAX(recording.end_ns, sample->time_ns);
        }
        recording.length_ns = recording.end_ns - recording.start_ns;
    }
    VEC_PUSH(&profile->recordings, recording);
    return &profile->recordings.at[profile->recordings.len - 1];
}

static uint32_t event_of(struct profile *profile, const struct imported_event *imported)
{
    const char *name = profile_keep_text(profile, imported->name
                                                      ?: imported->lacks_counts ? UNNAMED_WEIGHT
                                                                                : UNNAMED_EVENT);
    uint32_t number = 0;
    while (number < profile->events.len && profile->events.at[number].name != name)
        number++;
    if (number == profile->events.len)
        VEC_PUSH(&profile->events, {.name = name,
                                    .is_unnamed = !imported->name,
                                    .in_ns = imported->unit == UNIT_NS,
                                    .in_bytes = imported->unit == UNIT_BYTES});
    struct profile_event *event = &profile->events.at[number];
    bool only_counts = imported->unit == UNIT_UNKNOWN && !imported->lacks_counts;
    event->has_stacks |= imported->has_stacks;
    event->lacks_stacks |= !imported->has_stacks;
    event->has_periods |= !only_counts;
    event->lacks_periods |= only_counts;
    event->lacks_counts |= imported->lacks_counts;
    return number;
}

static bool filter_takes_stack(const struct importer *importer)
{
    const struct profile *profile = importer->profile;
    VEC_EACH(frame, &importer->stack)
        if (filter_excludes(importer->filter, frame_function(profile, *frame)->name))
            return false;
    const struct profile_frame *frame = &profile->frames.at[*importer->stack.at];
    const struct profile_function *function = &profile->functions.at[frame->function];
    const struct profile_dso *dso = &profile->dsos.at[function->dso];
    return filter_takes_code(
        importer->filter,
        &(struct code_names){dso->name, dso->path, function->name, frame->file, frame->line});
}

/* The frames at the sampled address. */
static size_t sampled_depth(const struct importer *importer)
{
    size_t depth = 1;
    while (depth < importer->stack.len &&
           importer->profile->frames.at[importer->stack.at[depth - 1]].inlined)
        depth++;
    return depth;
}

static struct named_stack name_stack(struct importer *importer, uint32_t number)
{
    struct profile *profile = importer->profile;
    const struct interned *item = &importer->imported->stacks.items.at[number];
    const uint32_t *frames = item->bytes;
    size_t outermost = item->size / sizeof *frames - 1; /* which is never inlined */
    importer->stack.len = 0;
    for (size_t i = 0; i < outermost; i++)
        if (importer->frames[frames[i]] != PROFILE_NONE)
            VEC_PUSH(&importer->stack, importer->frames[frames[i]]);
    VEC_PUSH(&importer->stack, importer->frames[frames[outermost]]);
    bool is_unsampled = frame_function(profile, *importer->stack.at)->kind == FUNCTION_UNSAMPLED;
    if (!filter_takes_stack(importer) || (is_unsampled && importer->options->omits_unsampled))
        return (struct named_stack){.is_known = true};
    size_t depth =
        importer->options->depth == DEPTH_STACKS ? importer->stack.len : sampled_depth(importer);
    uint32_t stack =
        intern_bytes(&profile->stack_frames, importer->stack.at, depth * sizeof *frames);
    if (stack == profile->stacks.len)
        VEC_PUSH(&profile->stacks, {profile->stack_frames.items.at[stack].bytes, (uint32_t)depth});
    return (struct named_stack){stack, .is_known = true, .is_wanted = true};
}

static bool filter_takes_origin(const struct importer *importer,
                                const struct imported_sample *sample)
{
    const struct filter *filter = importer->filter;
    return filter_takes_thread(filter, sample->pid, sample->tid, sample->cpu,
                               sample->comm ?: UNKNOWN_NAME) &&
           time_ranges_hold(&filter->times, sample->time_ns, importer->recording->start_ns,
                            importer->recording->end_ns);
}

static uint32_t thread_of(struct importer *importer, const struct imported_sample *sample)
{
    struct profile *profile = importer->profile;
    uint64_t key[] = {(uintptr_t)sample->comm, sample->pid, sample->tid};
    uint32_t number = importer->first_thread + intern_bytes(&importer->threads, key, sizeof key);
    if (number == profile->threads.len)
        VEC_PUSH(&profile->threads,
                 {profile_keep_text(profile, sample->comm ?: UNKNOWN_NAME), sample->pid,
                  sample->tid, .recording = (uint32_t)profile->recordings.len - 1});
    return number;
}

static void keep_tally(struct importer *importer, const struct profile_tally *tally,
                       uint64_t time_ns)
{
    struct profile *profile = importer->profile;
    uint32_t number = importer->first_tally + intern_bytes(&importer->tallies, tally,
                                                           offsetof(struct profile_tally, weight));
    if (number == profile->tallies.len)
        VEC_PUSH(&profile->tallies, *tally);
    else
        weight_add(&profile->tallies.at[number].weight, tally->weight);
    if (importer->options->timeline && importer->imported->facts & FACT_TIME)
        VEC_PUSH(&profile->samples,
                 {time_ns - importer->recording->start_ns, tally->weight.period, number});
}

static void add_sample(struct importer *importer, const struct imported_sample *sample)
{
    struct profile *profile = importer->profile;
    const struct profile_options *options = importer->options;
    struct weight weight = {sample->count, sample->period};
    if (importer->imported->events.at[sample->event].lacks_counts)
        weight.samples = 1;
    profile->samples_recorded += weight.samples;
    struct named_stack *named = &importer->stacks[sample->stack];
    if (!named->is_known)
        *named = name_stack(importer, sample->stack);
    if (!named->is_wanted || !filter_takes_origin(importer, sample))
        return;

    struct profile_tally tally = {
        .event = importer->events[sample->event],
        .thread = thread_of(importer, sample),
        .stack = named->number,
        .cpu = options->cpus ? sample->cpu : PROFILE_NONE,
        .region = PROFILE_NONE,
        .timing = options->slice_ns ? slicer_timing_at(&importer->slicer, sample->time_ns) : 0,
        .address = PROFILE_NONE,
        .weight = weight,
    };
    struct profile_stack stack = profile->stacks.at[tally.stack];
    struct profile_event *event = &profile->events.at[tally.event];
    weight_add(&event->weight, weight);
    if (frame_function(profile, *stack.frames)->kind == FUNCTION_UNSAMPLED)
        event->stand_ins += weight.samples;
    profile->samples_taken += weight.samples;
    if (options->sink)
        options->sink(options->sink_context, &tally, stack);
    else if (options->depth != DEPTH_COUNTS)
        keep_tally(importer, &tally, sample->time_ns);
}

static void add_samples(struct importer *importer)
{
    struct profile *profile = importer->profile;
    const struct imported *imported = importer->imported;
    importer->events = allocate(imported->events.len, sizeof *importer->events);
    importer->frames = allocate(imported->frames.items.len, sizeof *importer->frames);
    importer->stacks = allocate(imported->stacks.items.len, sizeof *importer->stacks);
    for (size_t i = 0; i < imported->events.len; i++)
        importer->events[i] = event_of(profile, &imported->events.at[i]);
    for (uint32_t i = 0; i < imported->frames.items.len; i++)
        importer->frames[i] = namer_imported_frame(importer->namer, imported_frame_at(imported, i),
                                                   imported->hides_inlines);
    uint64_t taken_before = profile->samples_taken;
    size_t first_sample = profile->samples.len;
    VEC_EACH(sample, &imported->samples)
        add_sample(importer, sample);
    profile_sort_samples(profile, first_sample);
    profile->lost += imported->lost;
    importer->recording->is_filtered_out =
        imported->samples.len && profile->samples_taken == taken_before;
    free(importer->events);
    free(importer->frames);
    free(importer->stacks);
}

int profile_add_imported(struct namer *namer, const struct imported *imported, const char *path,
                         const struct profile_options *options, const struct filter *filter,
                         struct tacho_error *error)
{
    struct profile *profile = namer->profile;
    struct importer importer = {
        profile,
        namer,
        imported,
        options,
        filter,
        add_recording(profile, imported, path),
        .slicer = {profile, .slice_ns = options->slice_ns},
        .first_thread = (uint32_t)profile->threads.len,
        .first_tally = (uint32_t)profile->tallies.len,
    };
    int status = check_needs(&importer, error);
    if (!status)
        add_samples(&importer);
    interner_free(&importer.threads);
    interner_free(&importer.tallies);
    VEC_FREE(&importer.stack);
    return status;
}
