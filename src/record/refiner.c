#include "record/refiner.h"

#include "perfdata/format.h"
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

/* Takes a sample as it is to be written. */
static void keep_sample(void *context, const void *record)
{
    struct refiner *refiner = context;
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

struct refiner *refiner_new(const struct sampler *sampler, const struct sample_options *options)
{
    struct refiner *refiner = NEW(struct refiner);
    refiner->sampler = sampler;
    refiner->keeps_switches = options->switches;
    refiner->keeps_names = !options->no_names;
    refiner->binaries = binaries_new(&(struct binaries_options){.live = true, .same_kernel = true});
    refiner->spaces = spaces_new(refiner->binaries);
    refiner->stacks = stacks_new(sampler);
    refiner->walker = walker_new(refiner->spaces, ARCH_HOST);
    walker_expect_marks(refiner->walker, sampler_unwinds(sampler));
    refiner->focus = options->function_count ? focus_new(options, refiner->binaries) : NULL;
    refiner->places =
        places_new(refiner->binaries, walker_locations(refiner->walker), refiner->focus);
    for (size_t i = 0; i < sampler->request.events.len; i++)
        if (sampler->request.events.at[i].is_off_cpu)
            refiner->off_cpu = (struct off_cpu){.attr = &sampler->described.list.at[i].attr,
                                                .emit = keep_sample,
                                                .context = refiner};
    return refiner;
}

void refiner_free(struct refiner *refiner)
{
    if (!refiner)
        return;
    off_cpu_forget_all(&refiner->off_cpu);
    places_free(refiner->places);
    focus_free(refiner->focus);
    group_counts_free(&refiner->group_counts);
    walker_free(refiner->walker);
    stacks_free(refiner->stacks);
    spaces_free(refiner->spaces);
    binaries_free(refiner->binaries);
    VEC_FREE(&refiner->out);
    VEC_FREE(&refiner->rewritten);
    free(refiner);
}

/* The functions that a stack has brought, for the recording and for its own walker. */
static void take_definitions(struct refiner *refiner, struct bytes *extras)
{
    struct extra extra;
    for (size_t at = 0; at < extras->len; at += record_header(extras->at + at).size)
        if (extra_decode(extras->at + at, &extra, NULL) == 0)
            walker_define(refiner->walker, refiner->binaries, &extra.interpreted);
    put_bytes(&refiner->out, extras->at, extras->len);
    extras->len = 0;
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
    }
    if (event->call_graph == CALL_GRAPH_UNWIND) {
        refiner->rewritten.len = 0;
        stacks_rewrite(refiner->stacks, refiner->spaces, record, &sample, &refiner->rewritten);
        take_definitions(refiner, &refiner->stacks->extras);
        record = refiner->rewritten.at;
    }
    if (event->is_off_cpu)
        off_cpu_take_sample(&refiner->off_cpu, record, &sample.origin);
    else
        keep_sample(refiner, record);
}

static bool is_switch(const void *record)
{
    uint32_t type = record_header(record).type;
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static void follow_waits(struct refiner *refiner, const void *record)
{
    uint32_t type = record_header(record).type;
    struct origin origin;
    struct task_record task;
    struct comm_record comm;
    if (is_switch(record) && decode_origin(refiner->off_cpu.attr, record, &origin))
        off_cpu_take_switch(&refiner->off_cpu, record, &origin,
                            sampler_describes(refiner->sampler, record));
    else if (type == PERF_RECORD_EXIT && decode_task(record, &task))
        off_cpu_take_exit(&refiner->off_cpu, task.tid);
    else if (type == PERF_RECORD_FORK && decode_task(record, &task))
        off_cpu_take_start(&refiner->off_cpu, task.tid);
    else if (type == PERF_RECORD_COMM && decode_comm(record, &comm) && comm.is_exec)
        off_cpu_take_start(&refiner->off_cpu, comm.tid);
    else if (type == PERF_RECORD_LOST)
        off_cpu_forget_all(&refiner->off_cpu);
}

static void take_other(struct refiner *refiner, const void *record)
{
    struct perf_event_header header = record_header(record);
    struct origin origin;
    if (header.type < RECORD_TOOL_FIRST &&
        decode_origin(&refiner->sampler->request.tracking.attr, record, &origin))
        spaces_set_time(refiner->spaces, origin.time);
    spaces_follow(refiner->spaces, record);
    if (sampler_unwinds(refiner->sampler))
        pythons_follow(refiner->stacks->pythons, refiner->spaces, record);
    if (refiner->off_cpu.attr)
        follow_waits(refiner, record);
    refiner->totals.tasks_started += header.type == PERF_RECORD_FORK;
    refiner->totals.throttles += header.type == PERF_RECORD_THROTTLE;
    if (!is_switch(record) ||
        (refiner->keeps_switches && sampler_describes(refiner->sampler, record)))
        put_bytes(&refiner->out, record, header.size);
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
