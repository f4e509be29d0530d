#include "record/triggers.h"

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/format.h"
#include "support/map.h"
#include "support/numbers.h"

#define AFTERMATH_NS (250 * NS_PER_MS)
#define HANG_NS (5 * NS_PER_S)    /* beyond the bound */
#define SHORTEST_REST_NS NS_PER_S /* between snapshots, where no span of time is kept */
#define LOOK_EVERY_NS (100 * NS_PER_MS)

enum { OPEN_CALLS_MAX = 1024 }; /* of a thread; a program may never end its calls */

struct watched_call {
    const struct trigger *trigger;
    uint32_t region;
    uint64_t start_ns;
    bool has_fired;
};

struct watched_thread {
    VEC(struct watched_call) open;
};

struct slow_call {
    const struct trigger *trigger; /* NULL if there is none */
    uint64_t length_ns;
    bool goes_on;
};

struct triggers {
    const struct window_options *options;
    struct map of_region; /* by id: the trigger with the lowest bound */
    struct map threads;   /* by tid */
    struct slow_call slowest;
    uint64_t due_ns, rests_until_ns, looked_ns;
};

struct triggers *triggers_new(const struct window_options *options)
{
    struct triggers *triggers = NEW(struct triggers);
    triggers->options = options;
    return triggers;
}

static void thread_free(struct watched_thread *thread)
{
    VEC_FREE(&thread->open);
    free(thread);
}

void triggers_free(struct triggers *triggers)
{
    MAP_EACH(struct watched_thread, thread, &triggers->threads)
        thread_free(thread);
    map_free(&triggers->threads);
    map_free(&triggers->of_region);
    free(triggers);
}

static const struct trigger *trigger_of(const struct triggers *triggers, uint32_t region)
{
    const uint64_t *found = map_find(&triggers->of_region, region);
    return found ? (const struct trigger *)*found : NULL;
}

static void take_region(struct triggers *triggers, const struct extra_region *region)
{
    VEC_EACH(trigger, &triggers->options->triggers) {
        const struct trigger *other = trigger_of(triggers, region->id);
        if (text_equal(trigger->region, region->name) &&
            (!other || trigger->bound_ns < other->bound_ns))
            *map_at(&triggers->of_region, region->id) = (uintptr_t)trigger;
    }
}

static void forget_thread(struct triggers *triggers, uint32_t tid)
{
    const uint64_t *found = map_find(&triggers->threads, tid);
    if (found)
        thread_free((struct watched_thread *)*found);
    map_remove(&triggers->threads, tid);
}

/* The new program's first edges may have come already. */
static void take_exec(struct triggers *triggers, const struct origin *exec)
{
    const uint64_t *found = map_find(&triggers->threads, exec->tid);
    if (!found)
        return;
    struct watched_thread *thread = (struct watched_thread *)*found;
    size_t kept = 0;
    VEC_EACH(call, &thread->open)
        if (call->start_ns > exec->time)
            thread->open.at[kept++] = *call;
    thread->open.len = kept;
}

void triggers_follow(struct triggers *triggers, const struct perf_event_attr *attr,
                     const void *record)
{
    uint32_t type = record_header(record).type;
    struct task_record task;
    struct comm_record comm;
    struct origin origin;
    struct extra extra;
    if (type == PERF_RECORD_EXIT && decode_task(record, &task))
        forget_thread(triggers, task.tid);
    else if (type == PERF_RECORD_COMM && decode_comm(record, &comm) && comm.is_exec &&
             decode_origin(attr, record, &origin))
        take_exec(triggers, &origin);
    else if (type >= RECORD_TOOL_FIRST && extra_decode(record, &extra, NULL) == 0 &&
             extra.kind == EXTRA_REGION)
        take_region(triggers, &extra.region);
}

static uint64_t rest_ns(const struct triggers *triggers)
{
    return triggers->options->last_ns / 2 ?: SHORTEST_REST_NS;
}

static void judge(struct triggers *triggers, struct watched_call *call, uint64_t time_ns,
                  bool goes_on)
{
    uint64_t patience_ns = goes_on ? MIN(rest_ns(triggers), HANG_NS) : 0;
    if (call->has_fired || time_ns <= call->start_ns + call->trigger->bound_ns + patience_ns)
        return;
    call->has_fired = true;
    if (!triggers->slowest.trigger)
        triggers->due_ns =
            MAX(time_ns + MIN(AFTERMATH_NS, rest_ns(triggers) / 4), triggers->rests_until_ns);
    if (time_ns - call->start_ns > triggers->slowest.length_ns)
        triggers->slowest = (struct slow_call){call->trigger, time_ns - call->start_ns, goes_on};
}

/* Regions may overlap, so the one that ends need not be the innermost. */
static void end_call(struct triggers *triggers, struct watched_thread *thread,
                     const struct recorded_edge *edge)
{
    struct watched_call *calls = thread->open.at;
    size_t depth = thread->open.len;
    while (depth && calls[depth - 1].region != edge->region)
        depth--;
    if (!depth)
        return;
    judge(triggers, &calls[depth - 1], edge->time_ns, false);
    memmove(calls + depth - 1, calls + depth, (thread->open.len-- - depth) * sizeof *calls);
}

void triggers_take_edges(struct triggers *triggers, const struct recorded_edge *edges, size_t count)
{
    if (!triggers->of_region.len)
        return;
    uint64_t *slot = map_at(&triggers->threads, edges->tid);
    *slot = *slot ?: (uintptr_t)NEW(struct watched_thread);
    struct watched_thread *thread = (struct watched_thread *)*slot;
    for (const struct recorded_edge *edge = edges; edge < edges + count; edge++) {
        const struct trigger *trigger = trigger_of(triggers, edge->region);
        if (edge->kind == RECORDED_GAP)
            thread->open.len = 0;
        else if (trigger && edge->kind == RECORDED_END)
            end_call(triggers, thread, edge);
        else if (trigger && thread->open.len < OPEN_CALLS_MAX)
            VEC_PUSH(&thread->open, {trigger, edge->region, .start_ns = edge->time_ns});
    }
}

char *triggers_fire(struct triggers *triggers, uint64_t time_ns, bool is_end)
{
    if (time_ns > triggers->looked_ns + LOOK_EVERY_NS) {
        triggers->looked_ns = time_ns;
        MAP_EACH(struct watched_thread, thread, &triggers->threads)
            VEC_EACH(call, &thread->open)
                judge(triggers, call, time_ns, true);
    }
    struct slow_call call = triggers->slowest;
    if (!call.trigger || (time_ns < triggers->due_ns && !is_end))
        return NULL;
    triggers->slowest = (struct slow_call){0};
    triggers->rests_until_ns = time_ns + rest_ns(triggers);
    return text_format("region \"%s\" %s %s", call.trigger->region,
                       call.goes_on ? "had not ended after" : "took",
                       format_duration((double)call.length_ns).text);
}

void triggers_add_notes(const struct triggers *triggers, struct notes *notes)
{
    VEC_EACH(trigger, &triggers->options->triggers) {
        bool has_run = false;
        MAP_EACH(const struct trigger, used, &triggers->of_region)
            has_run |= text_equal(used->region, trigger->region);
        if (!has_run)
            notes_add_on(
                notes, NOTE_CAVEAT, "idle-trigger", trigger->region,
                "--trigger had nothing to watch: no region \"%s\" ran while measuring was on.",
                trigger->region);
    }
}
