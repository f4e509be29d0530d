#include "record/waiting.h"

#include <unistd.h>

#include "base/clock.h"
#include "perfdata/encode.h"
#include "record/refiner.h"
#include "record/sleepers.h"
#include "run/target/threads.h"
#include "support/numbers.h"

struct sleeper_look {
    uint64_t time;
    struct run_delays delays;
};

static void hear_gate(void *switches, bool open)
{
    switches_expect_move(switches, (struct gate_move){clock_now_ns(), open});
}

static void keep_wait(void *context, const void *record)
{
    struct waiting *waiting = context;
    const struct sampler *sampler = waiting->refiner->sampler;
    if (record_header(record).type != PERF_RECORD_SAMPLE) {
        put_bytes(&waiting->refiner->out, record, record_header(record).size);
        return;
    }
    /* A program that switches the gate itself may have run for any time with it closed. */
    if (!waiting->switches.moved_unseen ||
        sampler_event_of(sampler, record) != sampler->waits.of_state[THREAD_ON_CPU])
        refiner_keep(waiting->refiner, record);
}

static void forget_look(struct waiting *waiting, uint32_t tid)
{
    const uint64_t *look = map_find(&waiting->looks, tid);
    free(look ? (struct sleeper_look *)*look : NULL);
    map_remove(&waiting->looks, tid);
}

/* If a thread has had just one turn since it was seen blocked, what it has gained on the run queue
 * tells when it was woken. */
static void infer_wakeup(struct waiting *waiting, const struct origin *back)
{
    const uint64_t *known = map_find(&waiting->looks, back->tid);
    const struct sleeper_look *look = known ? (struct sleeper_look *)*known : NULL;
    struct run_delays now;
    if (!look || look->time > back->time)
        return;
    if (thread_run_delays(back->tid, &now) && now.turns == look->delays.turns + 1 &&
        now.total_ns - look->delays.total_ns < back->time - look->time)
        off_cpu_take_wakeup(&waiting->off_cpu, back->tid,
                            back->time - (now.total_ns - look->delays.total_ns));
    forget_look(waiting, back->tid);
}

static void take_switch(void *context, const struct thread_switch *change)
{
    struct waiting *waiting = context;
    if (!change->is_out)
        infer_wakeup(waiting, &change->origin);
    off_cpu_take_switch(&waiting->off_cpu, change);
}

static void move_gate(void *waiting, struct gate_move move)
{
    off_cpu_move_gate(&((struct waiting *)waiting)->off_cpu, move);
}

struct waiting *waiting_new(struct refiner *refiner, const struct sample_options *options,
                            struct run *run)
{
    const struct sampler *sampler = refiner->sampler;
    const struct wait_events *events = &sampler->waits;
    struct waiting *waiting = NEW(struct waiting);
    waiting->refiner = refiner;
    waiting->switches =
        (struct switches){take_switch, move_gate, waiting, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct off_cpu *off_cpu = &waiting->off_cpu;
    *off_cpu = (struct off_cpu){
        .attr = &sampler->described.list.at[events->of_state[THREAD_BLOCKED]].attr,
        .min_wait_ns = options->min_wait_ns,
        .sees_wakeups = events->wakeup != NO_SAMPLED_EVENT,
        .emit = keep_wait,
        .context = waiting,
    };
    for (enum sched_state state = THREAD_ON_CPU; state < THREAD_STATES; state++)
        off_cpu->ids[state] = sampler_origin(sampler, events->of_state[state]).id;
    if (events->clock != NO_SAMPLED_EVENT) {
        const struct sampled_event *clock = &sampler->request.events.at[events->clock];
        off_cpu->clock_interval_ns = sampled_event_interval_ns(clock);
        off_cpu->has_clock_periods = clock->encoding.attr.sample_type & PERF_SAMPLE_PERIOD;
    }
    if (refiner->focus || events->clock == NO_SAMPLED_EVENT)
        off_cpu->ids[THREAD_ON_CPU] = 0;
    run_on_switch(run, hear_gate, &waiting->switches);
    return waiting;
}

void waiting_free(struct waiting *waiting)
{
    if (!waiting)
        return;
    switches_free(&waiting->switches);
    off_cpu_free(&waiting->off_cpu);
    outsiders_free(&waiting->outsiders);
    MAP_EACH(struct sleeper_look, look, &waiting->looks)
        free(look);
    map_free(&waiting->looks);
    map_free(&waiting->denied);
    VEC_FREE(&waiting->made);
    free(waiting);
}

static void find_thread(struct waiting *waiting, pid_t pid, pid_t tid)
{
    struct origin origin = {(uint32_t)pid, (uint32_t)tid, .time = clock_now_ns()};
    bool is_asleep;
    if (thread_look(tid, &is_asleep, &origin.cpu))
        off_cpu_find_thread(&waiting->off_cpu, &origin, is_asleep);
}

static void find_all_threads(struct waiting *waiting)
{
    struct id_list processes = {0}, threads = {0};
    all_processes(&processes);
    VEC_EACH(pid, &processes.ids) {
        threads.ids.len = 0;
        threads_of(*pid, &threads);
        VEC_EACH(tid, &threads.ids)
            find_thread(waiting, *pid, *tid);
    }
    VEC_FREE(&threads.ids);
    VEC_FREE(&processes.ids);
}

void waiting_begin(struct waiting *waiting, const struct run *run,
                   const struct target_options *target)
{
    struct off_cpu *off_cpu = &waiting->off_cpu;
    off_cpu->started_ns = run_started_ns(run);
    off_cpu->sees_cpus = target_is_cpu_wide(target);
    struct run_sites sites = run_sites(run, false);
    if (off_cpu->sees_cpus && !target->cgroups)
        find_all_threads(waiting);
    else if (target_is_attached(target))
        VEC_EACH(site, &sites.list)
            find_thread(waiting, site->pid, site->ungated.tid);
    waiting_look_at_sleepers(waiting);
    if (off_cpu->sees_wakeups && !off_cpu->sees_cpus)
        outsiders_look_ahead(&waiting->outsiders, waiting->refiner->sampler, sites.list.at->pid);
    VEC_FREE(&sites.list);
}

/* What a hardware interrupt happened to break into is nothing to the wait. */
static void keep_wakeup(struct waiting *waiting, size_t event, const void *record,
                        const struct sample *sample)
{
    struct refiner *refiner = waiting->refiner;
    bool has_waker = !(wakeup_flags(sample->raw) & WAKEUP_IN_HARD_INTERRUPT);
    waiting->made.len = 0;
    if (has_waker)
        outsiders_describe(&waiting->outsiders, refiner->sampler, &sample->origin, &waiting->made);
    refiner_take(refiner, &waiting->made);
    spaces_set_time(refiner->spaces, sample->origin.time);

    struct sample wanted = *sample;
    struct stack_ends ends = refiner->stacks->ends; /* the notes are on the target's stacks */
    wanted.user_abi = has_waker ? sample->user_abi : PERF_SAMPLE_REGS_ABI_NONE;
    refiner_keep_aside(refiner, refiner_unwind(refiner, event, record, &wanted));
    refiner->stacks->ends = ends;
}

static void take_wakeup(struct waiting *waiting, size_t event, const void *record,
                        const struct sample *sample)
{
    struct cursor raw = sample->raw;
    take_bytes(&raw, waiting->refiner->sampler->waits.wakee_at);
    uint32_t wakee = take_u32(&raw);
    if (off_cpu_wants_wakeup(&waiting->off_cpu, wakee, sample->origin.time))
        keep_wakeup(waiting, event, record, sample);
    off_cpu_take_wakeup(&waiting->off_cpu, wakee, sample->origin.time);
}

static void keep_clock_sample(struct waiting *waiting, size_t event, const void *record,
                              const struct sample *sample)
{
    struct refiner *refiner = waiting->refiner;
    const struct perf_event_attr *attr = &refiner->sampler->described.list.at[event].attr;
    uint64_t period = off_cpu_take_clock_sample(&waiting->off_cpu, &sample->origin, sample->period);
    record = refiner_unwind(refiner, event, record, sample);
    if (period != sample->period) {
        waiting->made.len = 0;
        put_bytes(&waiting->made, record, record_header(record).size);
        encode_other_period(waiting->made.at, attr, period);
        record = waiting->made.at;
    }
    refiner_keep(refiner, record);
}

bool waiting_take_sample(struct waiting *waiting, size_t event, const void *record,
                         const struct sample *sample)
{
    const struct wait_events *events = &waiting->refiner->sampler->waits;
    switches_advance(&waiting->switches, sample->origin.time);
    if (event == events->wakeup) {
        take_wakeup(waiting, event, record, sample);
        return true;
    }
    switches_see_open(&waiting->switches, &sample->origin);
    if (event == events->clock) {
        keep_clock_sample(waiting, event, record, sample);
        return true;
    }
    if (event != events->of_state[THREAD_BLOCKED])
        return false;
    off_cpu_take_sample(&waiting->off_cpu, refiner_unwind(waiting->refiner, event, record, sample),
                        &sample->origin);
    return true;
}

void waiting_follow(struct waiting *waiting, const void *record, const struct origin *origin)
{
    struct off_cpu *off_cpu = &waiting->off_cpu;
    uint32_t type = record_header(record).type;
    struct switch_record change;
    struct task_record task;
    struct comm_record comm;
    outsiders_follow(&waiting->outsiders, record);
    switches_advance(&waiting->switches, origin->time);
    if (record_is_switch(record) && decode_switch(record, &change)) {
        if (origin->tid && origin->tid != NO_ID)
            switches_take(&waiting->switches,
                          &(struct thread_switch){*origin, change.is_out, change.is_preempted},
                          sampler_describes(waiting->refiner->sampler, record));
    } else if (type == PERF_RECORD_EXIT && decode_task(record, &task)) {
        switches_end_thread(&waiting->switches, task.tid);
        forget_look(waiting, task.tid);
        off_cpu_take_exit(off_cpu, task.tid, origin->time);
    } else if (type == PERF_RECORD_FORK && decode_task(record, &task)) {
        switches_end_thread(&waiting->switches, task.tid);
        off_cpu_take_fork(off_cpu,
                          &(struct origin){task.pid, task.tid, origin->cpu, .time = origin->time});
    } else if (type == PERF_RECORD_COMM && decode_comm(record, &comm) && comm.is_exec) {
        switches_end_thread(&waiting->switches, comm.tid);
        off_cpu_take_exec(off_cpu, origin);
    } else if (type == PERF_RECORD_LOST) {
        off_cpu_take_loss(off_cpu);
    }
}

static void look_at(struct waiting *waiting, struct origin *origin)
{
    struct refiner *refiner = waiting->refiner;
    struct sleeper_look look;
    origin->time = clock_now_ns();
    bool has_delays =
        !waiting->off_cpu.sees_wakeups && thread_run_delays(origin->tid, &look.delays);
    waiting->made.len = 0;
    int status = sleeper_sample(refiner->stacks, refiner->spaces, waiting->off_cpu.attr, origin,
                                &waiting->made);
    look.time = clock_now_ns();
    refiner_take_definitions(refiner);
    if (status == -EACCES)
        map_at(&waiting->denied, origin->tid);
    if (status == 0)
        off_cpu_take_found_sample(&waiting->off_cpu, waiting->made.at, origin->tid, origin->time,
                                  look.time);
    if (has_delays && status != -EAGAIN) {
        forget_look(waiting, origin->tid);
        *map_at(&waiting->looks, origin->tid) = (uintptr_t)bytes_copy(&look, sizeof look);
    }
}

void waiting_look_at_sleepers(struct waiting *waiting)
{
    for (struct origin origin; off_cpu_next_stackless(&waiting->off_cpu, &origin);)
        look_at(waiting, &origin);
}

void waiting_cut(struct waiting *waiting, uint64_t time)
{
    switches_advance(&waiting->switches, time);
    off_cpu_cut(&waiting->off_cpu, time);
}

void waiting_forget_ended(struct waiting *waiting)
{
    struct refiner *refiner = waiting->refiner;
    struct id_list forgotten = {0};
    struct bytes exits = {0};
    outsiders_forget_ended(&waiting->outsiders, refiner->sampler, refiner->totals.last_ns,
                           &forgotten, &exits);
    refiner_take(refiner, &exits);
    VEC_EACH(tid, &forgotten.ids) {
        switches_end_thread(&waiting->switches, (uint32_t)*tid);
        map_remove(&waiting->off_cpu.exited, (uint64_t)*tid);
    }
    VEC_FREE(&exits);
    VEC_FREE(&forgotten.ids);
}

void waiting_note_scope(const struct waiting *waiting, struct notes *notes)
{
    if (waiting->off_cpu.min_wait_ns)
        notes_add(notes, NOTE_SCOPE, "min-wait", "Waits shorter than %s were not recorded.",
                  format_duration((double)waiting->off_cpu.min_wait_ns).text);
}

void waiting_finish(struct waiting *waiting, struct notes *notes)
{
    switches_advance(&waiting->switches, UINT64_MAX);
    if (waiting->denied.len)
        notes_add(notes, NOTE_CAVEAT, "sleepers-denied",
                  "Long waits of %s lack stacks, as tacho may not look into a blocked thread. %s",
                  format_counted(waiting->denied.len, "thread", "threads").text,
                  geteuid() ? "Run as root, launch the program with tacho, or lower the sysctl "
                              "kernel.yama.ptrace_scope."
                            : "That takes CAP_SYS_PTRACE.");
    waiting_note_scope(waiting, notes);
}
