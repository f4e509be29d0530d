#include "record/cutter.h"

#include "base/clock.h"
#include "perfdata/format.h"
#include "record/triggers.h"

#define NO_CUT UINT64_MAX
#define AWAITED (UINT64_C(1) << 32)
#define LOOK_AGAIN_NS (5 * NS_PER_MS)
#define RETRY_AFTER_NS (10 * NS_PER_S)
#define SHORTEST_NAMING_NS (10 * NS_PER_S)

struct cutter {
    struct cutter_setup setup;
    struct triggers *triggers;
    _Atomic uint64_t requests; /* how many, plus AWAITED for each that awaits an answer */
    atomic_uint being_written;

    uint64_t start_ns;      /* of the window; 0 until it is known */
    uint64_t next_timed_ns; /* or NO_CUT */
    uint64_t next_other_ns; /* likewise */
    char *cause;            /* of that one, or NULL */
    unsigned answers;       /* that await it */
    uint64_t samples_before;
    bool has_cut;

    uint64_t latest_edge_ns;
    struct bytes held; /* edges from after the next cut */
    VEC(struct recorded_edge) edges;

    uint64_t named_since_ns;
    struct features earlier_ids; /* of the binaries that were named before that */
};

static void hear_request(void *context, bool awaits_answer)
{
    struct cutter *cutter = context;
    cutter->requests += 1 + (awaits_answer ? AWAITED : 0);
    queue_wake(cutter->setup.queue);
}

struct cutter *cutter_new(const struct cutter_setup *setup)
{
    struct cutter *cutter = NEW(struct cutter);
    *cutter = (struct cutter){*setup, triggers_new(setup->options), .next_timed_ns = NO_CUT,
                              .next_other_ns = NO_CUT};
    run_on_snapshot(setup->run, hear_request, cutter);
    return cutter;
}

void cutter_free(struct cutter *cutter)
{
    if (!cutter)
        return;
    triggers_free(cutter->triggers);
    free(cutter->cause);
    VEC_FREE(&cutter->held);
    VEC_FREE(&cutter->edges);
    features_free(&cutter->earlier_ids);
    free(cutter);
}

static void start_once(struct cutter *cutter)
{
    if (cutter->start_ns)
        return;
    cutter->start_ns = cutter->named_since_ns = run_started_ns(cutter->setup.run);
    if (cutter->start_ns && cutter->setup.options->every_ns)
        cutter->next_timed_ns = cutter->start_ns + cutter->setup.options->every_ns;
}

static uint64_t next_cut_ns(const struct cutter *cutter)
{
    return MIN(cutter->next_timed_ns, cutter->next_other_ns);
}

/* Edges come ahead of the samples of their time, so some have to wait for the cut. */

static void take_edges(struct cutter *cutter, struct extra_edges *edges)
{
    size_t before = 0;
    cutter->edges.len = 0;
    for (struct recorded_edge edge; extra_next_edge(edges, &edge);) {
        before += before == cutter->edges.len && edge.time_ns <= next_cut_ns(cutter);
        VEC_PUSH(&cutter->edges, edge);
    }
    if (before) {
        cutter->latest_edge_ns = MAX(cutter->latest_edge_ns, cutter->edges.at[before - 1].time_ns);
        triggers_take_edges(cutter->triggers, cutter->edges.at, before);
        extra_put_edges(&cutter->setup.refiner->out, cutter->edges.at, before);
    }
    if (before < cutter->edges.len)
        extra_put_edges(&cutter->held, cutter->edges.at + before, cutter->edges.len - before);
}

static void release_edges(struct cutter *cutter)
{
    struct bytes held = cutter->held;
    struct extra extra;
    cutter->held = (struct bytes){0};
    for (size_t at = 0; at < held.len; at += record_header(held.at + at).size)
        if (extra_decode(held.at + at, &extra, NULL) == 0)
            take_edges(cutter, &extra.edges);
    VEC_FREE(&held);
}

/* Cutting. */

static void put_build_ids(const struct cutter *cutter, struct features *features)
{
    if (cutter->setup.refiner->keeps_names)
        places_put_build_ids(cutter->setup.refiner->places, features);
}

/* What is sampled from here on is named again, so nobody needs to keep the names so far. */
static void name_anew(struct cutter *cutter, uint64_t time_ns)
{
    struct refiner *refiner = cutter->setup.refiner;
    if (refiner->waiting)
        waiting_forget_ended(refiner->waiting);
    extra_put_names_anew(&refiner->out);
    cutter->setup.write_out(cutter->setup.context);
    features_free(&cutter->earlier_ids);
    cutter->earlier_ids = (struct features){0};
    put_build_ids(cutter, &cutter->earlier_ids);
    refiner_forget_past(refiner);
    cutter->named_since_ns = time_ns;
}

static void hear_done(void *context, unsigned answers)
{
    struct cutter *cutter = context;
    while (answers--)
        run_answer_snapshot(cutter->setup.run);
    cutter->being_written--;
}

static void put_unsampled(struct coverage *coverage, const struct sink_cut *cut,
                          struct bytes *extras)
{
    if (!coverage)
        return;
    if (cut->is_last)
        coverage_look_now(coverage);
    struct extra_unsampled unsampled =
        coverage_cut(coverage, cut->is_last ? clock_now_ns() : cut->span.end);
    extra_put_unsampled(extras, &unsampled);
}

static void end_window(struct cutter *cutter, struct sink_cut cut, struct notes *notes)
{
    const struct cutter_setup *setup = &cutter->setup;
    struct features features = {0};
    struct bytes extras = {0};
    binaries_follow_jit(setup->refiner->binaries);
    setup->write_out(setup->context);
    if (setup->refiner->keeps_names)
        places_put_generated(setup->refiner->places, true, &extras);
    if (setup->options->last_ns)
        put_build_ids(cutter, &features);
    else
        name_anew(cutter, cut.span.end);
    features_copy(&features, &cutter->earlier_ids);
    if (setup->refiner->waiting)
        waiting_note_scope(setup->refiner->waiting, notes);
    VEC_EACH(note, &notes->list)
        extra_put_note(&extras, note);
    put_unsampled(setup->refiner->coverage, &cut, &extras);
    cut.features = &features;
    cut.extras = &extras;
    cut.done = hear_done;
    cut.context = cutter;
    cutter->being_written++;
    setup->sink->cut(setup->sink, &cut);
    features_free(&features);
    VEC_FREE(&extras);
}

static void make_next_cut(struct cutter *cutter)
{
    struct refiner *refiner = cutter->setup.refiner;
    uint64_t time_ns = next_cut_ns(cutter);
    bool is_timed = time_ns < cutter->next_other_ns;
    if (refiner->waiting)
        waiting_cut(refiner->waiting, time_ns);
    struct sink_cut cut = {.span = {cutter->start_ns, time_ns}};
    struct notes notes = {0};
    if (!is_timed) {
        cut.cause = cutter->cause;
        cut.answers = cutter->answers;
    }
    if (cut.cause)
        notes_add_on(&notes, NOTE_SCOPE, "trigger", cut.cause, "Written because %s.", cut.cause);
    end_window(cutter, cut, &notes);
    notes_free(&notes);
    if (time_ns == cutter->next_timed_ns)
        cutter->next_timed_ns += cutter->setup.options->every_ns;
    if (!is_timed) {
        cutter->next_other_ns = NO_CUT;
        free(cutter->cause);
        cutter->cause = NULL;
        cutter->answers = 0;
    }
    cutter->start_ns = time_ns;
    cutter->samples_before = refiner->totals.kept;
    cutter->has_cut = true;
    if (!cutter->setup.options->last_ns)
        spaces_sweep(refiner->spaces);
    release_edges(cutter);
}

static void pass_time(struct cutter *cutter, uint64_t time_ns)
{
    while (next_cut_ns(cutter) < time_ns)
        make_next_cut(cutter);
}

static void refine(struct cutter *cutter, const struct bytes *records, size_t from, size_t to)
{
    if (from < to)
        refiner_take(cutter->setup.refiner, &(struct bytes){records->at + from, .len = to - from});
}

void cutter_take(struct cutter *cutter, const struct bytes *records)
{
    start_once(cutter);
    const struct perf_event_attr *attr =
        &cutter->setup.refiner->sampler->request.events.at[0].encoding.attr;
    bool may_cut = next_cut_ns(cutter) < clock_now_ns();
    size_t taken = 0;
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        const void *record = records->at + at;
        struct perf_event_header header = record_header(record);
        struct origin origin;
        struct extra extra;
        if (header.type != PERF_RECORD_SAMPLE)
            triggers_follow(cutter->triggers, attr, record);
        if (header.type >= RECORD_TOOL_FIRST) {
            if (extra_decode(record, &extra, NULL) < 0 || extra.kind != EXTRA_EDGES)
                continue;
            refine(cutter, records, taken, at);
            taken = at + header.size;
            take_edges(cutter, &extra.edges);
        } else if (may_cut && decode_origin(attr, record, &origin) &&
                   origin.time > next_cut_ns(cutter)) {
            refine(cutter, records, taken, at);
            taken = at;
            pass_time(cutter, origin.time);
        }
    }
    refine(cutter, records, taken, records->len);
}

/* Deciding. */

static bool window_is_full(const struct cutter *cutter, uint64_t now_ns)
{
    const struct cutter_setup *setup = &cutter->setup;
    if (setup->sink->wants_cut)
        return now_ns > cutter->start_ns + RETRY_AFTER_NS;
    return setup->options->size && setup->sink->size >= setup->options->size &&
           setup->refiner->totals.kept > cutter->samples_before;
}

/* `seen_ns` is how far the records have come. No cut may be put before that. */
static void plan_cut(struct cutter *cutter, uint64_t seen_ns, bool is_end)
{
    uint64_t now_ns = clock_now_ns();
    if (cutter->next_other_ns != NO_CUT || (cutter->being_written && !is_end))
        return;
    if (cutter->requests) {
        cutter->answers = (unsigned)(atomic_exchange(&cutter->requests, 0) / AWAITED);
        if (cutter->setup.refiner->coverage)
            coverage_look_now(cutter->setup.refiner->coverage);
        cutter->next_other_ns = clock_now_ns();
    } else if ((cutter->cause = triggers_fire(cutter->triggers, seen_ns, is_end))) {
        cutter->next_other_ns = now_ns;
    } else if (!is_end && window_is_full(cutter, now_ns)) {
        cutter->next_other_ns = seen_ns;
    }
}

uint64_t cutter_keep_time(struct cutter *cutter, bool was_last_batch)
{
    const struct cutter_setup *setup = &cutter->setup;
    start_once(cutter);
    if (!cutter->start_ns)
        return NO_CUT;
    uint64_t complete_ns = was_last_batch ? clock_now_ns() : queue_complete_until(setup->queue);
    pass_time(cutter, complete_ns);
    uint64_t seen_ns = MAX(MAX(complete_ns, cutter->start_ns),
                           MAX(setup->refiner->totals.last_ns, cutter->latest_edge_ns));
    plan_cut(cutter, seen_ns, was_last_batch);
    if (was_last_batch && cutter->next_other_ns != NO_CUT)
        pass_time(cutter, cutter->next_other_ns + 1);

    uint64_t now_ns = clock_now_ns(), last_ns = setup->options->last_ns;
    if (last_ns && now_ns > cutter->named_since_ns + MAX(last_ns, SHORTEST_NAMING_NS))
        name_anew(cutter, now_ns);
    uint64_t due_ns = cutter->requests ? 0 : next_cut_ns(cutter);
    if (setup->refiner->coverage) {
        coverage_pass(setup->refiner->coverage, complete_ns);
        uint64_t look_ns = coverage_look(setup->refiner->coverage);
        due_ns = MIN(due_ns, look_ns);
    }
    return MAX(due_ns, now_ns + LOOK_AGAIN_NS);
}

void cutter_finish(struct cutter *cutter, struct notes *notes)
{
    const struct cutter_setup *setup = &cutter->setup;
    start_once(cutter);
    cutter->next_timed_ns = cutter->next_other_ns = NO_CUT;
    release_edges(cutter);
    triggers_add_notes(cutter->triggers, notes);
    uint64_t elapsed_ns = run_outcome(setup->run)->elapsed_ns;
    uint64_t end_ns = MAX(run_started_ns(setup->run) + elapsed_ns, cutter->start_ns);
    bool has_all =
        !cutter->has_cut && (!setup->options->last_ns || elapsed_ns < setup->options->last_ns);
    struct notes own = {0};
    end_window(cutter, (struct sink_cut){{cutter->start_ns, end_ns}, .is_last = true},
               has_all ? notes : &own);
    notes_free(&own);
}
