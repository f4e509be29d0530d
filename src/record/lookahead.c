#include "record/lookahead.h"

#include "support/crew.h"
#include "symbol/follow.h"

enum {
    BATCHES_A_LANE = 4,
    ROUND_MIN = 32, /* fewer samples are unwound sooner than a helper wakes */
};

enum coming_state {
    COMING_CHANGE,  /* no sample, but a change to the process's mappings */
    COMING_IN_TURN, /* a sample that only the refiner can unwind */
    COMING_SAMPLE,
    COMING_UNWOUND,
};

struct coming_record {
    const void *record;
    uint64_t time;
    uint32_t pid, tid, event;
    enum coming_state state;
    size_t job; /* in its lane, once it is unwound */
};

struct lane_job {
    const void *record;
    const struct perf_event_attr *attr;
    const struct space *space;
    size_t rewritten_at;
    struct stack_ending ending;
};

/* Its cache lines are its own. */
struct lane_work {
    VEC(struct lane_job) jobs;
    size_t done;
    struct bytes rewritten;
    uint8_t gap[128];
};

struct lookahead {
    const struct sampler *sampler;
    struct stacks *stacks;
    struct spaces *spaces;
    struct crew *crew;
    struct lane_work *lanes;

    size_t batches_left; /* of those that were read, and are yet to be shown */
    VEC(struct coming_record) coming;
    size_t next;     /* where the refiner is */
    size_t patience; /* how many more samples it unwinds itself before the next round */

    /* Of one round. */
    struct map changed;   /* pids */
    struct map snapshots; /* of spaces, by version */
    VEC(size_t) busy_lanes;
};

struct lookahead *lookahead_new(const struct sampler *sampler, struct stacks *stacks,
                                struct spaces *spaces)
{
    struct lookahead *ahead = NEW(struct lookahead);
    *ahead = (struct lookahead){sampler, stacks, spaces, crew_new(sampler->threads, "tacho-unwind"),
                                .lanes = allocate(sampler->threads, sizeof *ahead->lanes)};
    return ahead;
}

void lookahead_free(struct lookahead *ahead)
{
    crew_free(ahead->crew);
    for (size_t i = 0; i < ahead->sampler->threads; i++) {
        VEC_FREE(&ahead->lanes[i].jobs);
        VEC_FREE(&ahead->lanes[i].rewritten);
    }
    free(ahead->lanes);
    VEC_FREE(&ahead->coming);
    map_free(&ahead->changed);
    map_free(&ahead->snapshots);
    VEC_FREE(&ahead->busy_lanes);
    free(ahead);
}

/* Reading ahead. */

static void list_sample(struct lookahead *ahead, const void *record)
{
    const struct sampler *sampler = ahead->sampler;
    size_t event = sampler_event_of(sampler, record);
    struct origin origin;
    if (sampler->request.events.at[event].call_graph != CALL_GRAPH_UNWIND ||
        !decode_origin(&sampler->request.events.at[event].encoding.attr, record, &origin))
        return;
    bool is_wakeup = sampler->follows_waits && event == sampler->waits.wakeup; /* few are kept */
    VEC_PUSH(&ahead->coming, {record, origin.time, origin.pid, origin.tid, (uint32_t)event,
                              .state = is_wakeup ? COMING_IN_TURN : COMING_SAMPLE});
}

static void list_records(struct lookahead *ahead, const struct bytes *records)
{
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        const void *record = records->at + at;
        uint32_t pid;
        if (record_header(record).type == PERF_RECORD_SAMPLE)
            list_sample(ahead, record);
        else if (record_changes_space(record, &pid))
            VEC_PUSH(&ahead->coming, {record, .pid = pid, .state = COMING_CHANGE});
    }
}

void lookahead_show(struct lookahead *ahead, const struct batch *batch)
{
    size_t lanes = ahead->sampler->threads;
    if (lanes == 1)
        return;
    if (!ahead->batches_left) {
        ahead->coming.len = ahead->next = ahead->patience = 0;
        for (struct lane_work *lane = ahead->lanes; lane < ahead->lanes + lanes; lane++)
            lane->jobs.len = lane->done = lane->rewritten.len = 0;
        for (; batch && ahead->batches_left < lanes * BATCHES_A_LANE; batch = batch->next) {
            list_records(ahead, &batch->records);
            ahead->batches_left++;
        }
    }
    ahead->batches_left--;
}

/* A round. */

static const struct space *snapshot_for(struct lookahead *ahead, const struct coming_record *coming)
{
    spaces_set_time(ahead->spaces, coming->time);
    const struct space *space = spaces_of(ahead->spaces, coming->pid);
    uint64_t *snapshot = map_at(&ahead->snapshots, space_version(space));
    if (!*snapshot)
        *snapshot = (uintptr_t)space_snapshot(space);
    return (const struct space *)*snapshot;
}

static void hand_out(struct lookahead *ahead, struct coming_record *coming)
{
    if (pythons_include(ahead->stacks->pythons, coming->pid)) {
        coming->state = COMING_IN_TURN;
        return;
    }
    size_t index = stacks_lane_of(ahead->stacks, coming->tid);
    struct lane_work *lane = &ahead->lanes[index];
    if (lane->done == lane->jobs.len)
        VEC_PUSH(&ahead->busy_lanes, index);
    coming->state = COMING_UNWOUND;
    coming->job = lane->jobs.len;
    VEC_PUSH(&lane->jobs,
             {coming->record, &ahead->sampler->request.events.at[coming->event].encoding.attr,
              .space = snapshot_for(ahead, coming)});
}

static void work_off_lane(void *context, size_t index)
{
    struct lookahead *ahead = context;
    struct lane_work *lane = &ahead->lanes[ahead->busy_lanes.at[index]];
    for (; lane->done < lane->jobs.len; lane->done++) {
        struct lane_job *job = &lane->jobs.at[lane->done];
        struct sample sample;
        job->rewritten_at = lane->rewritten.len;
        if (decode_sample(job->attr, job->record, &sample))
            job->ending = stacks_rewrite_apart(ahead->stacks, job->space, job->record, &sample,
                                               &lane->rewritten);
    }
}

static void make_round(struct lookahead *ahead)
{
    struct coming_record *first = ahead->coming.at + ahead->next;
    for (struct coming_record *coming = first; coming < ahead->coming.at + ahead->coming.len;
         coming++) {
        if (coming->state == COMING_CHANGE)
            map_at(&ahead->changed, coming->pid);
        else if (coming->state == COMING_SAMPLE && !map_find(&ahead->changed, coming->pid))
            hand_out(ahead, coming);
    }
    spaces_set_time(ahead->spaces, first->time);
    crew_run(ahead->crew, ahead->busy_lanes.len, work_off_lane, ahead);

    MAP_EACH(struct space, snapshot, &ahead->snapshots)
        space_release(snapshot);
    map_clear(&ahead->snapshots);
    map_clear(&ahead->changed);
    ahead->busy_lanes.len = 0;
    ahead->patience = ROUND_MIN;
}

const void *lookahead_take(struct lookahead *ahead, const void *record)
{
    size_t at = ahead->next;
    while (at < ahead->coming.len && ahead->coming.at[at].record != record)
        at++;
    if (at == ahead->coming.len)
        return NULL;
    struct coming_record *coming = &ahead->coming.at[ahead->next = at];
    if (coming->state == COMING_SAMPLE && ahead->coming.len - at >= ROUND_MIN && !ahead->patience--)
        make_round(ahead);
    if (coming->state != COMING_UNWOUND)
        return NULL;
    const struct lane_work *lane = &ahead->lanes[stacks_lane_of(ahead->stacks, coming->tid)];
    const struct lane_job *job = &lane->jobs.at[coming->job];
    stacks_count(ahead->stacks, job->ending);
    return lane->rewritten.at + job->rewritten_at;
}
