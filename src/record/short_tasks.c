#include "record/short_tasks.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfdata/decode.h"

enum {
    RATIO_MAX = 12,
    TWIN_RATE_MAX = 12000,
    USUAL_CYCLES_A_US = 2500,
    STACK_SHARE = 4, /* of the event's copy: each sample takes all of its room in the ring */
    TWIN_STACK_MIN = 4096,

    /* A task ends half a period after a sample, on average. So one that leaves the twin halfway
     * through a period gains as much then as it will lose. */
    YOUNG_HALF_PERIODS = 33,
    MISSED_BY_A_TASK = 50,
    MISSED_BUT_BEARABLE = 2, /* for each sample that is kept */
    MISSED_TO_SWITCH_ON = 300,
    MISSED_MAX = 1000,
    TWINLESS_TO_REPEAT = 8,
};

/* A value of `young`. */
union young_task {
    uint64_t packed;
    struct {
        uint32_t age;      /* in the twin's periods */
        uint32_t has_twin; /* a task that was started as tacho attached may have none */
    };
};

bool short_tasks_plan(struct short_tasks *tasks, const struct sampled_event *event,
                      uint64_t highest_rate, struct perf_event_attr *twin)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    if (!attr->freq || !sampled_event_interval_ns(event) ||
        attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK) ||
        event->encoding.flags & EVENT_NO_INHERIT)
        return false;
    uint64_t ratio = MIN(RATIO_MAX, MIN(TWIN_RATE_MAX, highest_rate / 2) / attr->sample_freq);
    if (ratio < 2 || (tasks->ratio && tasks->ratio != ratio))
        return false;
    uint64_t period_ns = sampled_event_interval_ns(event) / ratio;
    tasks->ratio = (unsigned)ratio;
    tasks->period =
        encoding_is_clock(&event->encoding) ? period_ns : period_ns * USUAL_CYCLES_A_US / 1000;
    *twin = *attr;
    twin->freq = twin->enable_on_exec = twin->pinned = twin->exclusive = false;
    twin->disabled = true;
    twin->sample_period = tasks->period;
    if (event->call_graph == CALL_GRAPH_UNWIND && attr->sample_stack_user > TWIN_STACK_MIN)
        twin->sample_stack_user =
            MAX(attr->sample_stack_user / STACK_SHARE / 8 * 8, TWIN_STACK_MIN);
    return true;
}

static void switch_twins(const struct short_tasks *tasks)
{
    VEC_EACH(fd, &tasks->twins.fds)
        ioctl(*fd, tasks->is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A task that is being started can miss the switch, and then hand its events to its parent, whose
 * children all inherit them. So it is repeated, ever more rarely: tasks may just be very short. */
static void check_twins(struct short_tasks *tasks, union young_task ended)
{
    uint32_t count = tasks->twinless = tasks->is_on && !ended.has_twin ? tasks->twinless + 1 : 0;
    if (count >= TWINLESS_TO_REPEAT && !(count & (count - 1)))
        switch_twins(tasks);
}

static void add_missed(struct short_tasks *tasks, int more)
{
    tasks->missed = MIN(MAX(tasks->missed + more, 0), MISSED_MAX);
    bool on = tasks->is_on ? tasks->missed > 0 : tasks->missed >= MISSED_TO_SWITCH_ON;
    if (on == tasks->is_on)
        return;
    tasks->is_on = on;
    if (!on)
        map_clear(&tasks->young);
    switch_twins(tasks);
}

void short_tasks_follow(struct short_tasks *tasks, const void *record)
{
    uint32_t type = record_header(record).type;
    struct task_record task;
    if (!tasks->twins.fds.len || (type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT) ||
        !decode_task(record, &task))
        return;
    if (type == PERF_RECORD_FORK) {
        *map_at(&tasks->young, task.tid) = 0;
        /* To switch from a parent to its child, the kernel may swap their events. Then it is the
         * parent that starts afresh. */
        if (tasks->is_on)
            ((union young_task *)map_at(&tasks->young, task.parent_tid))->age = 0;
    } else if (map_find(&tasks->young, task.tid)) {
        check_twins(tasks, (union young_task){*map_find(&tasks->young, task.tid)});
        map_remove(&tasks->young, task.tid);
        add_missed(tasks, MISSED_BY_A_TASK);
    }
}

/* One of each round, at a place that varies: tasks that are all alike would beat with a fixed one.
 */
static bool is_kept(struct short_tasks *tasks)
{
    if (!tasks->left_in_round) {
        tasks->left_in_round = tasks->ratio;
        tasks->kept_in_round = (unsigned)(hash_u64(tasks->rounds++) >> 32) % tasks->ratio;
    }
    return --tasks->left_in_round == tasks->kept_in_round;
}

uint64_t short_tasks_weigh(struct short_tasks *tasks, uint32_t tid, uint64_t period)
{
    union young_task *task = (union young_task *)map_find(&tasks->young, tid);
    bool by_twin = period == tasks->period;
    if (by_twin ? !task || !tasks->is_on : task && task->has_twin)
        return 0;
    if (task) {
        task->has_twin = by_twin;
        task->age += by_twin ? 1 : tasks->ratio;
        if (2 * task->age >= YOUNG_HALF_PERIODS * tasks->ratio)
            map_remove(&tasks->young, tid);
    }
    if (by_twin && !is_kept(tasks))
        return 0;
    add_missed(tasks, -MISSED_BUT_BEARABLE);
    return by_twin ? period * tasks->ratio : period;
}

uint64_t short_tasks_lost_in_vain(const struct short_tasks *tasks)
{
    struct {
        uint64_t value, id, lost;
    } reading;
    uint64_t lost = 0;
    VEC_EACH(fd, &tasks->twins.fds)
        if (read(*fd, &reading, sizeof reading) == sizeof reading)
            lost += reading.lost;
    return lost ? lost - lost / tasks->ratio : 0;
}

void short_tasks_free(struct short_tasks *tasks)
{
    VEC_EACH(fd, &tasks->twins.fds)
        close(*fd);
    VEC_FREE(&tasks->twins.fds);
    map_free(&tasks->young);
}
