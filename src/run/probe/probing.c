#include "run/probe/probing.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "count/reading.h"
#include "run/probe/probe_report.h"
#include "run/probe/probe_set.h"
#include "run/probe/tracer.h"
#include "run/target/threads.h"
#include "support/memory.h"

struct probing {
    struct probe_set set; /* first, so that a pointer to it is one to this */
    const struct probing_task *task;
    const struct target_options *target;
    struct probe_observer *observer;
    struct deputy *tacho;
    struct tracer tracer;
    bool located;
};

static int locate(struct probing *probing, pid_t pid, struct tacho_error *error)
{
    char **command = target_is_attached(probing->target) ? NULL : probing->target->command;
    VEC_EACH(probe, &probing->set.list) {
        int result = probe_place_find(&probe->place, probe->function, pid, command, error);
        VEC_EACH(other,
                 &probing->task->processes->ids) /* a server's workers may be another program */
            if (result == -ESRCH && *other != pid &&
                probe_place_find(&probe->place, probe->function, *other, NULL,
                                 &(struct tacho_error){0}) == 0)
                result = 0;
        if (result < 0)
            return result;
        if (probe->place.entry.is_go && probe->role == COUNTS_CALLS) {
            error_describe(error, -ENOTSUP,
                           "calls of %s cannot be followed: "
                           "Go moves them between stacks and threads",
                           probe->function);
            error_remedy(error, "Use tacho record --function, or --start-at and --stop-at.");
            return -ENOTSUP;
        }
    }
    *error = (struct tacho_error){0};
    probing->located = true;
    return 0;
}

/* What the tracer tells. */

static void on_call(struct calls *calls, size_t function, enum call_event event)
{
    struct probed_thread *thread = (struct probed_thread *)calls;
    struct probing *probing = (struct probing *)thread->set;
    probing->observer->call(thread->counted, function, event,
                            thread->entries[function].ring != NULL);
    if (probing->set.list.at[function].place.loops_to_start && event != CALL_RECURSED)
        trap_pause(&thread->entries[function], event == CALL_ENTERED);
}

static struct probed_thread *add_thread(struct probing *probing, pid_t tid)
{
    if (probing->target->no_inherit && probing->set.settled && tid != probing->task->command)
        return NULL;
    struct probed_thread *thread = probe_set_add_thread(&probing->set, tid);
    thread->calls.tell = on_call;
    if (probing->observer)
        thread->counted = probing->observer->thread_begins(probing->observer, tid);
    return thread;
}

static void on_begin(void *context, pid_t tid)
{
    struct probing *probing = context;
    if (probing->task->holds_new_threads && tid != probing->task->command)
        deputy_tell(probing->tacho, DEPUTY_NEW_THREAD);
    struct probed_thread *thread = probing->located ? add_thread(probing, tid) : NULL;
    if (thread)
        probed_thread_set_entries(thread);
}

static void on_exec(void *context, pid_t tid)
{
    struct probing *probing = context;
    if (probing->set.list.len)
        probe_set_follow_exec(&probing->set, add_thread(probing, tid));
}

static void remove_thread(struct probing *probing, pid_t tid, enum call_event open_calls)
{
    struct probed_thread *thread = probe_set_thread(&probing->set, tid);
    if (!thread)
        return;
    calls_end(&thread->calls, open_calls);
    if (thread->counted)
        probing->observer->thread_ends(thread->counted);
    probed_thread_remove(thread);
}

static void on_end(void *context, pid_t tid)
{
    remove_thread(context, tid, CALL_ABANDONED);
}

static void on_leave(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = probe_set_thread(&probing->set, tid);
    if (!thread)
        return;
    probed_thread_silence(thread);
    remove_thread(probing, tid, CALL_UNFINISHED);
}

/* Setting and clearing traps is slow, so it is done while the gate is closed. */
static void move_gate(struct probing *probing, struct probe *probe)
{
    if (probe->role == CLOSES_GATE)
        deputy_tell(probing->tacho, DEPUTY_CLOSE);
    probe_set_want(&probing->set, probe, false);
    if (probe->role == CLOSES_GATE)
        return;
    if (probe + 1 < probing->set.list.at + probing->set.list.len)
        probe_set_want(&probing->set, probe + 1, true);
    deputy_tell(probing->tacho, DEPUTY_OPEN);
}

static void hear_prctl(void *context, int option)
{
    struct probing *probing = context;
    if (option == PR_TASK_PERF_EVENTS_ENABLE || option == PR_TASK_PERF_EVENTS_DISABLE)
        deputy_tell(probing->tacho,
                    option == PR_TASK_PERF_EVENTS_ENABLE ? DEPUTY_ENABLE : DEPUTY_DISABLE);
}

static void settle(struct probing *probing)
{
    probing->set.settled = true;
    deputy_tell(probing->tacho, DEPUTY_READY);
}

static void on_trap(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = probe_set_thread(&probing->set, tid);
    struct position now, then;
    if (!thread || !position_of(tid, &now))
        return;
    if (trap_was_hit(&thread->loaded, &now, &then)) {
        trap_clear(&thread->loaded);
        if (probing->located || locate(probing, tid, &probing->set.failure) == 0)
            probed_thread_set_entries(thread);
        if (!probing->set.settled && !probing->set.failure.code)
            settle(probing);
        else if (!probing->set.settled)
            kill(probing->task->command, SIGKILL);
        return;
    }
    if (thread->counted)
        probing->observer->thread_stopped(thread->counted);
    calls_check_return(&thread->calls, &now);
    if (trap_was_hit(&thread->loader, &now, &then)) {
        probe_set_follow_loader(&probing->set, thread_process(tid));
        return;
    }
    VEC_EACH(probe, &probing->set.list) {
        struct trap *trap = probed_thread_entry(thread, probe);
        if (!trap_was_hit(trap, &now, &then))
            continue;
        if (probe->role == COUNTS_CALLS) {
            calls_enter(&thread->calls, (size_t)(probe - probing->set.list.at),
                        probe->place.entry.size, &then);
        } else if (probe->role == HEARS_PRCTL) {
            hear_prctl(probing, (int)now.argument);
        } else {
            move_gate(probing, probe);
            break; /* one call does not both open and close the gate */
        }
    }
}

/* Beginning and ending. */

static int follow_target(struct probing *probing, struct tacho_error *error)
{
    const struct target_options *target = probing->target;
    const struct id_list *processes = probing->task->processes;
    if (!target_is_attached(target))
        return tracer_follow_thread(&probing->tracer, probing->task->command, error);
    int result =
        locate(probing, (processes->ids.len ? processes : &target->tids)->ids.at[0], error);
    for (size_t i = 0; result == 0 && i < processes->ids.len; i++)
        result = tracer_follow_process(&probing->tracer, processes->ids.at[i], error);
    for (size_t i = 0; result == 0 && i < target->tids.ids.len; i++)
        result = tracer_follow_thread(&probing->tracer, target->tids.ids.at[i], error);
    return result;
}

static void obey(void *context, enum deputy_word word)
{
    struct probing *probing = context;
    if (word != DEPUTY_BEGIN) {
        probing->observer->gate_moved(probing->observer, word == DEPUTY_OPEN);
    } else if (follow_target(probing, &probing->set.failure) == 0 && !probing->set.failure.code) {
        probing->set.settled = target_is_attached(probing->target);
        deputy_tell(probing->tacho, DEPUTY_READY);
    }
}

static void list_probes(struct probing *probing, const struct gate_options *gate)
{
    const struct probe_observer *observer = probing->observer;
    for (size_t i = 0; observer && i < observer->function_count; i++)
        VEC_PUSH(&probing->set.list,
                 {.function = observer->functions[i], .role = COUNTS_CALLS, .wanted = true});
    if (probing->task->hears_prctl)
        VEC_PUSH(&probing->set.list,
                 {.function = "libc.so:prctl", .role = HEARS_PRCTL, .wanted = true});
    if (gate->start_at)
        VEC_PUSH(&probing->set.list,
                 {.function = gate->start_at, .role = OPENS_GATE, .wanted = true});
    if (gate->stop_at)
        VEC_PUSH(&probing->set.list,
                 {.function = gate->stop_at, .role = CLOSES_GATE, .wanted = !gate->start_at});
}

static bool is_needed(const struct probing *probing)
{
    bool needed = probing->task->guards_prctl || probing->task->holds_new_threads;
    VEC_EACH(probe, &probing->set.list)
        needed |= probe->wanted;
    return needed && !probing->set.failure.code;
}

static void serve(struct probing *probing)
{
    struct pollfd waits[] = {{probing->tacho->socket, POLLIN, 0}, {probing->tracer.fd, POLLIN, 0}};
    for (uint64_t next = UINT64_MAX; is_needed(probing); next = tracer_serve(&probing->tracer)) {
        struct timespec timeout = timespec_from_ns(saturating_subtract(next, clock_now_ns()));
        ppoll(waits, COUNT_OF(waits), &timeout, NULL);
        if (waits[0].revents && !deputy_serve(probing->tacho))
            return;
    }
}

static void remove_traps(struct probing *probing)
{
    struct id_list tids = {0};
    MAP_EACH(struct probed_thread, thread, &probing->set.threads)
        VEC_PUSH(&tids.ids, thread->calls.tid);
    VEC_EACH(tid, &tids.ids)
        remove_thread(probing, *tid, thread_has_ended(*tid) ? CALL_ABANDONED : CALL_UNFINISHED);
    VEC_FREE(&tids.ids);
    probe_set_collect_silent(&probing->set, true);
}

static void write_report(struct probing *probing, int fd)
{
    struct notes notes = {0};
    VEC_EACH(probe, &probing->set.list) {
        probe_explain(probe, &notes);
        if (probe->role == COUNTS_CALLS && probe_went_unwatched(probe))
            probing->observer->went_unwatched(probing->observer,
                                              (size_t)(probe - probing->set.list.at));
    }
    probe_report_write(fd, &probing->set.failure, &notes, probing->observer);
    notes_free(&notes);
}

void probing_serve(const struct probing_task *task, struct deputy *tacho, int report)
{
    static struct probing probing; /* what it holds ends with the process */
    probing = (struct probing){
        .task = task, .target = &task->options->target, .observer = task->observer, .tacho = tacho};
    tacho->obey = obey;
    tacho->context = &probing;
    list_probes(&probing, &task->options->gate);
    struct tracer_hooks hooks = {on_begin, on_exec, on_trap, hear_prctl,
                                 on_leave, on_end,  &probing};
    if (tracer_open(&probing.tracer, hooks, &probing.set.failure) == 0)
        serve(&probing);
    remove_traps(&probing);
    write_report(&probing, report);
    close_fd(&tacho->socket);
    tracer_close(&probing.tracer);
}
