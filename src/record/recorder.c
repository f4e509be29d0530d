#include "record/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/priority.h"
#include "record/quality.h"
#include "record/worker.h"
#include "support/numbers.h"

struct recorder {
    struct recorder_setup setup;
    struct plan plan;
    struct sampler sampler;
    struct queue queue;
    struct drain *drain; /* NULL unless it is running */
    struct open_calls open_calls;
    struct worker worker;
    bool worker_runs, is_real_time;
    struct notes notes;
};

static int open_sampler(struct recorder *recorder, struct tacho_error *error)
{
    const struct recorder_setup *setup = &recorder->setup;
    const struct sample_options *options = setup->options;
    uint64_t highest = (uint64_t)machine_sysctl(setup->machine, "perf_event_max_sample_rate", 1000);
    struct sample_request request = {0};
    int result = plan_make(&recorder->plan, setup->events, setup->machine, error);
    if (result == 0)
        result =
            sample_request_make(&request, options, setup->events, &recorder->plan, highest, error);
    if (request.rate_was_lowered)
        notes_add(&recorder->notes, NOTE_SCOPE, "lowered-rate",
                  "Sampled at %s Hz, the most that kernel.perf_event_max_sample_rate allows.",
                  format_count(highest).text);
    if (result == 0)
        result = sampler_open(&recorder->sampler, &request, options, setup->machine, setup->run,
                              &recorder->notes, error);
    VEC_FREE(&request.events);
    return result;
}

static char *joined(char *const *words)
{
    struct bytes text = {0};
    for (; words && *words && text.len < EXTRA_TEXT_MAX; words++) {
        put_bytes(&text, *words, strlen(*words));
        if (words[1])
            put_u8(&text, ' ');
    }
    put_u8(&text, 0);
    return (char *)text.at;
}

static void add_names(char **text, const char *kind, const struct id_list *list)
{
    VEC_EACH(id, &list->ids) {
        char name[64] = "";
        file_read_value(name, sizeof name, "/proc/%d/comm", *id);
        text_append(text, ", ", "%s (%s %d)", name, kind, *id);
    }
}

/* A command beside -p only times the run. */
static char *attached_names(const struct target_options *target)
{
    char *text = text_copy("");
    add_names(&text, "pid", &target->pids);
    add_names(&text, "tid", &target->tids);
    return text;
}

static void put_notes(struct bytes *out, const struct notes *notes)
{
    VEC_EACH(note, &notes->list)
        extra_put_note(out, note);
}

static int write_beginning(struct recorder *recorder, struct tacho_error *error)
{
    const struct recorder_setup *setup = &recorder->setup;
    const struct described_events *events = &recorder->sampler.described;
    char *command = target_is_attached(setup->target) ? attached_names(setup->target)
                                                      : joined(setup->target->command);
    struct extra_start start = {.rank = (uint32_t)setup->rank->rank,
                                .ranks = (uint32_t)setup->rank->size,
                                .marks_chains = sampler_unwinds(&recorder->sampler),
                                .host = setup->rank->host,
                                .command = command};
    struct features features = {0};
    features_of_machine(&features, setup->machine);
    features_of_command_line(&features, setup->command_line);
    int result = features_of_events(&features, events, setup->machine, error);
    if (result == 0 && (result = setup->sink->begin(setup->sink, events, &features, &start)) < 0)
        *error = setup->sink->error;
    features_free(&features);
    free(command);
    return result;
}

static int start_threads(struct recorder *recorder, struct tacho_error *error)
{
    const struct recorder_setup *setup = &recorder->setup;
    recorder->worker.refiner = refiner_new(&recorder->sampler, setup->options, setup->run);
    put_notes(&recorder->worker.refiner->out, &recorder->notes); /* in case it is never finished */
    run_expect_thread_signals(setup->run);                       /* see lookouts.h */
    if (setup->channel)
        channel_trace(setup->channel);
    int result = drain_start(&recorder->drain, &recorder->sampler, setup->channel,
                             &recorder->open_calls, &recorder->queue, error);
    if (result == 0)
        result = worker_start(&recorder->worker, error);
    recorder->worker_runs = result == 0;
    recorder->is_real_time = priority_make_prompt(); /* this thread switches the gate */
    return result;
}

int recorder_open(struct recorder **out, const struct recorder_setup *setup,
                  struct tacho_error *error)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->setup = *setup;
    queue_init(&recorder->queue);
    recorder->worker = (struct worker){.queue = &recorder->queue,
                                       .sink = setup->sink,
                                       .run = setup->run,
                                       .target = setup->target,
                                       .windows = &setup->options->windows};
    int result = open_sampler(recorder, error);
    if (result == 0)
        result = write_beginning(recorder, error);
    if (result == 0)
        result = start_threads(recorder, error);
    if (result < 0)
        recorder_free(recorder);
    else
        *out = recorder;
    return result;
}

void recorder_begin(struct recorder *recorder)
{
    worker_release(&recorder->worker);
}

static struct drain_losses stop_threads(struct recorder *recorder)
{
    struct drain_losses losses = {0};
    if (recorder->drain)
        losses = drain_finish(recorder->drain);
    if (recorder->worker_runs)
        worker_join(&recorder->worker);
    recorder->drain = NULL;
    if (recorder->is_real_time)
        priority_leave_real_time();
    recorder->worker_runs = recorder->is_real_time = false;
    return losses;
}

static void add_region_notes(const struct channel *channel, struct notes *notes)
{
    struct region_snapshot snapshot = {0};
    if (channel_snapshot(channel, &snapshot) < 0)
        out_of_memory();
    VEC_EACH(note, &snapshot.notes)
        notes_add_copy(notes, note);
    region_snapshot_free(&snapshot);
    if (channel_lost_edges(channel))
        notes_add(
            notes, NOTE_INCOMPLETE, "lost-edges",
            "%s lost, so some samples are outside their regions. Mark fewer, longer regions.",
            format_counted(channel_lost_edges(channel), "region edge was", "region edges were")
                .text);
}

static void write_end(struct recorder *recorder, const struct notes *notes)
{
    struct refiner *refiner = recorder->worker.refiner;
    struct features features = {0};
    struct bytes extras = {0};
    struct record_sink *sink = recorder->setup.sink;
    uint64_t started_ns = run_started_ns(recorder->setup.run);
    extra_put_span(&refiner->out,
                   &(struct extra_span){started_ns,
                                        started_ns + run_outcome(recorder->setup.run)->elapsed_ns});
    sink->append(sink, &refiner->out);
    put_notes(&extras, notes);
    /* Listing the kernel's symbols would take many times as long as so short a run did. */
    bool name_kernel = run_outcome(recorder->setup.run)->elapsed_ns > 10 * NS_PER_MS;
    if (!recorder->setup.options->no_names) {
        places_put_functions(refiner->places, name_kernel, true, &extras);
        places_put_build_ids(refiner->places, &features);
    }
    if (refiner->totals.kept) {
        put_u64(&features.section[FEATURE_SAMPLE_TIME], refiner->totals.first_ns);
        put_u64(&features.section[FEATURE_SAMPLE_TIME], refiner->totals.last_ns);
    }
    sink->finish(sink, &features, &extras);
    features_free(&features);
    VEC_FREE(&extras);
}

static void summarise(const struct quality *quality, struct recording_summary *summary)
{
    const struct refiner *refiner = quality->refiner;
    summary->samples = refiner->totals.kept;
    summary->lost = quality_lost(quality, RING_SAMPLES);
    summary->stacks = refiner->totals.unwound;
    summary->whole_stacks =
        refiner->totals.unwound - refiner->totals.truncated - refiner->totals.inferred;
    summary->inferred_stacks = refiner->totals.inferred;
    quality_add_notes(quality, &summary->notes);
    summary->is_in_vain = refiner->focus && !focus_explain(refiner->focus, &summary->notes);
}

int recorder_finish(struct recorder *recorder, struct recording_summary *summary,
                    struct tacho_error *error)
{
    const struct recorder_setup *setup = &recorder->setup;
    const struct record_sink *sink = setup->sink;
    struct quality quality = {.sampler = &recorder->sampler,
                              .refiner = recorder->worker.refiner,
                              .losses = stop_threads(recorder),
                              .outcome = run_outcome(setup->run),
                              .machine = setup->machine};
    if (recorder->worker.refiner->waiting)
        waiting_finish(recorder->worker.refiner->waiting, &summary->notes);
    notes_add_all(&summary->notes, &recorder->notes);
    notes_add_all(&summary->notes, &recorder->worker.notes);
    if (setup->channel) {
        open_calls_add_notes(&recorder->open_calls, setup->channel, &summary->notes);
        add_region_notes(setup->channel, &summary->notes);
    }
    if (!sink->error.code) {
        struct extra_unsampled unsampled;
        if (!recorder->worker.cutter && quality_unsampled(&quality, &unsampled))
            extra_put_unsampled(&recorder->worker.refiner->out, &unsampled);
        summarise(&quality, summary);
        if (recorder->worker.cutter)
            cutter_finish(recorder->worker.cutter, &summary->notes);
        else
            write_end(recorder, &summary->notes);
    }
    summary->bytes = sink->size;
    if (!sink->error.code)
        return 0;
    *error = sink->error;
    return error->code;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    stop_threads(recorder);
    cutter_free(recorder->worker.cutter);
    refiner_free(recorder->worker.refiner);
    queue_free(&recorder->queue);
    sampler_close(&recorder->sampler);
    plan_free(&recorder->plan);
    notes_free(&recorder->notes);
    notes_free(&recorder->worker.notes);
    free(recorder);
}
