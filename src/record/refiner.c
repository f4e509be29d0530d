#include "record/refiner.h"

#include "perfdata/encode.h"
#include "perfdata/format.h"
#include "record/synthesize.h"
#include "symbol/follow.h"

static void count_kept(struct sample_totals *totals, const struct sample *sample,
                       const struct chain *unwound)
{
    if (!totals->kept++)
        totals->first_ns = sample->origin.time;
    totals->last_ns = MAX(totals->last_ns, sample->origin.time);
    if (!unwound || !sample->callchain.count)
        return;
    totals->unwound++;
    totals->truncated += unwound->truncated;
    totals->inferred += !unwound->truncated && unwound->frames[unwound->depth - 1].inferred;
}

void refiner_keep_aside(struct refiner *refiner, const void *record)
{
    const struct sampler *sampler = refiner->sampler;
    const struct perf_event_attr *attr =
        &sampler->described.list.at[sampler_event_of(sampler, record)].attr;
    struct sample sample;
    decode_sample(attr, record, &sample);
    places_in_focus(refiner->places,
                    walk_frames(refiner->walker, attr, &sample, WALK_RECORDED_FRAMES));
    put_bytes(&refiner->out, record, record_header(record).size);
    count_kept(&refiner->totals, &sample, NULL);
}

void refiner_keep(struct refiner *refiner, const void *record)
{
    const struct sampler *sampler = refiner->sampler;
    size_t event = sampler_event_of(sampler, record);
    bool unwound = sampler->request.events.at[event].call_graph == CALL_GRAPH_UNWIND;
    struct sample sample;
    const struct perf_event_attr *attr = &sampler->described.list.at[event].attr;
    decode_sample(attr, record, &sample);
    uint8_t *kept = NULL;
    const struct chain *chain = walk_frames(refiner->walker, attr, &sample, WALK_RECORDED_FRAMES);
    if (places_in_focus(refiner->places, chain)) {
        size_t size = record_header(record).size;
        kept = memcpy(put_room(&refiner->out, size), record, size);
        count_kept(&refiner->totals, &sample, unwound ? chain : NULL);
        if (sample.branches.count) /* so that their ends get names too */
            walk_frames(refiner->walker, attr, &sample, WALK_BRANCH_ENDS);
    } else {
        refiner->totals.out_of_focus++;
        refiner->totals.maybe_in_focus += unwound && chain->truncated;
    }
    if (refiner->focus)
        group_counts_take(&refiner->group_counts, attr, record, &sample, kept);
}

bool sampler_unwinds(const struct sampler *sampler)
{
    VEC_EACH(event, &sampler->request.events)
        if (event->call_graph == CALL_GRAPH_UNWIND)
            return true;
    return false;
}

/* Before the run. A sample in the exec would otherwise hold up all that follows for as long as the
 * kernel takes to list its symbols, and with it the reading of an interpreter's frames. */
static void search_kernel(struct refiner *refiner)
{
    struct bytes records = {0};
    synthesize_kernel(&records, refiner->sampler);
    if (records.len) {
        spaces_follow(refiner->spaces, records.at);
        struct place nowhere = space_locate(spaces_of(refiner->spaces, KERNEL_PID), 0);
        if (nowhere.binary)
            focus_covers(refiner->focus, nowhere);
    }
    VEC_FREE(&records);
}

struct refiner *refiner_new(const struct sampler *sampler, const struct sample_options *options,
                            struct run *run)
{
    struct refiner *refiner = NEW(struct refiner);
    refiner->sampler = sampler;
    refiner->keeps_switches = options->switches;
    refiner->keeps_names = !options->no_names;
    refiner->has_windows = has_windows(&options->windows);
    refiner->binaries = binaries_new(&(struct binaries_options){.live = true, .same_kernel = true});
    refiner->spaces = spaces_new(refiner->binaries);
    refiner->stacks = stacks_new(sampler);
    refiner->ahead = lookahead_new(sampler, refiner->stacks, refiner->spaces);
    refiner->walker = walker_new(refiner->spaces, ARCH_HOST);
    walker_expect_marks(refiner->walker, sampler_unwinds(sampler));
    refiner->focus = options->function_count ? focus_new(options, refiner->binaries) : NULL;
    refiner->places =
        places_new(refiner->binaries, walker_locations(refiner->walker), refiner->focus);
    if (refiner->focus && sampler->sees_kernel)
        search_kernel(refiner);
    refiner->coverage = coverage_new(sampler, options, run);
    if (sampler->follows_waits)
        refiner->waiting = waiting_new(refiner, options, run);
    return refiner;
}

void refiner_free(struct refiner *refiner)
{
    if (!refiner)
        return;
    waiting_free(refiner->waiting);
    coverage_free(refiner->coverage);
    places_free(refiner->places);
    focus_free(refiner->focus);
    group_counts_free(&refiner->group_counts);
    walker_free(refiner->walker);
    lookahead_free(refiner->ahead);
    stacks_free(refiner->stacks);
    spaces_free(refiner->spaces);
    binaries_free(refiner->binaries);
    VEC_FREE(&refiner->out);
    VEC_FREE(&refiner->rewritten);
    free(refiner);
}

/* A focus and the notes at the end refer to theirs. */
static bool may_forget(void *context, struct binary *binary)
{
    struct refiner *refiner = context;
    return !refiner->focus && binary != refiner->stacks->ends.absent &&
           pythons_forget_binary(refiner->stacks->pythons, binary);
}

void refiner_forget_past(struct refiner *refiner)
{
    places_free(refiner->places);
    walker_forget_locations(refiner->walker);
    spaces_forget(refiner->spaces, may_forget, refiner);
    refiner->places =
        places_new(refiner->binaries, walker_locations(refiner->walker), refiner->focus);
}

void refiner_take_definitions(struct refiner *refiner)
{
    struct bytes *extras = &refiner->stacks->extras;
    struct extra extra;
    for (size_t at = 0; at < extras->len; at += record_header(extras->at + at).size)
        if (extra_decode(extras->at + at, &extra, NULL) == 0)
            walker_define(refiner->walker, refiner->binaries, &extra.interpreted);
    put_bytes(&refiner->out, extras->at, extras->len);
    extras->len = 0;
}

const void *refiner_unwind(struct refiner *refiner, size_t event, const void *record,
                           const struct sample *sample)
{
    if (refiner->sampler->request.events.at[event].call_graph != CALL_GRAPH_UNWIND)
        return record;
    const void *unwound = lookahead_take(refiner->ahead, record);
    if (unwound)
        return unwound;
    refiner->rewritten.len = 0;
    stacks_rewrite(refiner->stacks, refiner->spaces, record, sample, &refiner->rewritten);
    refiner_take_definitions(refiner);
    return refiner->rewritten.at;
}

static void take_sample(struct refiner *refiner, const void *record)
{
    size_t index = sampler_event_of(refiner->sampler, record);
    const struct sampled_event *event = &refiner->sampler->request.events.at[index];
    struct sample sample;
    if (!decode_sample(&event->encoding.attr, record, &sample))
        return;
    spaces_set_time(refiner->spaces, sample.origin.time);
    if (event->listed == refiner->sampler->request.events.at[0].listed) {
        refiner->totals.of_first_event++;
        refiner->totals.period_of_first_event += sample.period;
        if (refiner->coverage)
            coverage_count(refiner->coverage, sample.origin.time);
    }
    if (refiner->waiting && waiting_take_sample(refiner->waiting, index, record, &sample))
        return;
    if (event->call_graph != CALL_GRAPH_NONE || refiner->keeps_names || refiner->focus) {
        refiner_keep(refiner, refiner_unwind(refiner, index, record, &sample));
    } else { /* nobody asks where it is, and system calls come by the million */
        put_bytes(&refiner->out, record, record_header(record).size);
        count_kept(&refiner->totals, &sample, NULL);
    }
}

static void keep_other(struct refiner *refiner, const void *record)
{
    struct perf_event_header header = record_header(record);
    void *kept = memcpy(put_room(&refiner->out, header.size), record, header.size);
    struct mmap_record mmap;
    if (!refiner->has_windows || header.type != PERF_RECORD_MMAP2 || !decode_mmap(record, &mmap) ||
        mmap.build_id || mmap.is_data)
        return;
    uint64_t owner = spaces_jit_owner(refiner->spaces, mmap.pid, mmap.path);
    if (owner)
        encode_other_generation(kept, owner);
}

static void take_other(struct refiner *refiner, const void *record)
{
    struct perf_event_header header = record_header(record);
    struct origin origin;
    if (header.type < RECORD_TOOL_FIRST &&
        decode_origin(&refiner->sampler->request.tracking.attr, record, &origin)) {
        if (refiner->waiting)
            waiting_follow(refiner->waiting, record, &origin);
        spaces_set_time(refiner->spaces, origin.time);
    }
    spaces_follow(refiner->spaces, record);
    if (sampler_unwinds(refiner->sampler))
        pythons_follow(refiner->stacks->pythons, refiner->spaces, record);
    refiner->totals.tasks_started += header.type == PERF_RECORD_FORK;
    refiner->totals.throttles += header.type == PERF_RECORD_THROTTLE;
    if (!record_is_switch(record) ||
        (refiner->keeps_switches && sampler_describes(refiner->sampler, record)))
        keep_other(refiner, record);
}

void refiner_take(struct refiner *refiner, const struct bytes *records)
{
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        if (record_header(records->at + at).type == PERF_RECORD_SAMPLE)
            take_sample(refiner, records->at + at);
        else
            take_other(refiner, records->at + at);
    }
}
