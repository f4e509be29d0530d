#include "run/probe/probes.h"

#include "base/clock.h"
#include "base/error.h"
#include "run/probe/calls.h"
#include "run/probe/probe.h"
#include "run/probe/tracer.h"
#include "support/memory.h"

struct probed_thread {
    struct calls calls; /* first, so that a pointer to it is one to the thread */
    struct probes *probes;
    struct trap loaded; /* at the program's entry, where its libraries are all mapped */
    struct trap *entries;
    struct counted_thread *counted; /* or NULL */
};

struct probes {
    struct run *run;
    const struct target_options *target;
    struct probe_observer *observer;
    VEC(struct probe) list; /* those that count calls first, in the observer's order */
    struct tracer tracer;
    struct map threads; /* of struct probed_thread, by id */
    bool tracing, located, settled;
    struct tacho_error failure; /* until they have settled */
};

#define EACH_THREAD(thread, probes)                                                            \
    for (struct map_walk walk_ = {0}; map_next(&(probes)->threads, &walk_.at, &walk_.entry) && \
                                      ((thread) = (struct probed_thread *)walk_.entry.value);)

struct map_walk {
    size_t at;
    struct map_slot entry;
};

static struct probed_thread *thread_of(const struct probes *probes, pid_t tid)
{
    const uint64_t *thread = map_find(&probes->threads, (uint64_t)tid);
    return thread ? (struct probed_thread *)*thread : NULL;
}

static struct trap *entry_trap(const struct probed_thread *thread, const struct probe *probe)
{
    return &thread->entries[probe - thread->probes->list.at];
}

/* Setting. */

static void blame_breakpoints(struct probes *probes, const char *function, int code)
{
    if (probes->failure.code || code == -ESRCH)
        return;
    if (code != -ENOSPC) {
        error_describe_system(&probes->failure, code, "cannot set a breakpoint for %s", function);
        return;
    }
    error_describe(&probes->failure, code, "no hardware breakpoint is left for %s", function);
    error_remedy(&probes->failure, "Name fewer functions, or run with CAP_SYS_ADMIN, which allows "
                                   "uprobes in their place.");
}

static void set_entry(struct probed_thread *thread, struct probe *probe)
{
    int result = probe_set(probe, entry_trap(thread, probe), thread->calls.tid);
    if (result < 0)
        blame_breakpoints(thread->probes, probe->function, result);
}

static void set_entries(struct probed_thread *thread)
{
    struct probes *probes = thread->probes;
    bool counts_calls = probes->list.len && probes->list.at[0].role == COUNTS_CALLS;
    int result = counts_calls ? calls_reserve(&thread->calls, (uintptr_t)set_entries) : 0;
    if (result < 0)
        blame_breakpoints(probes, probes->list.at[0].function, result);
    VEC_EACH(probe, &probes->list)
        if (probe->wanted)
            set_entry(thread, probe);
}

static void set_wanted(struct probes *probes, struct probe *probe, bool wanted)
{
    probe->wanted = wanted;
    struct probed_thread *thread;
    EACH_THREAD(thread, probes)
    {
        if (!wanted)
            trap_clear(entry_trap(thread, probe));
        else if (!thread->loaded.set)
            set_entry(thread, probe);
    }
}

static int locate(struct probes *probes, pid_t pid, struct tacho_error *error)
{
    char **command = target_is_attached(probes->target) ? NULL : probes->target->command;
    VEC_EACH(probe, &probes->list) {
        int result = probe_place_find(&probe->place, probe->function, pid, command, error);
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
    probes->located = true;
    return 0;
}

/* What the tracer tells. */

static void on_call(struct calls *calls, size_t function, enum call_event event)
{
    struct probed_thread *thread = (struct probed_thread *)calls;
    struct probes *probes = thread->probes;
    probes->observer->call(thread->counted, function, event,
                           thread->entries[function].ring != NULL);
    if (probes->list.at[function].place.loops_to_start && event != CALL_RECURSED)
        trap_pause(&thread->entries[function], event == CALL_ENTERED);
}

static struct probed_thread *add_thread(struct probes *probes, pid_t tid)
{
    if (probes->target->no_inherit && probes->settled && tid != run_command_pid(probes->run))
        return NULL;
    struct probed_thread *thread = NEW(struct probed_thread);
    *thread = (struct probed_thread){.calls = {.tid = tid, .tell = on_call},
                                     .probes = probes,
                                     .entries = allocate(probes->list.len, sizeof(struct trap))};
    if (probes->observer)
        thread->counted = probes->observer->thread_begins(probes->observer, tid);
    *map_at(&probes->threads, (uint64_t)tid) = (uintptr_t)thread;
    return thread;
}

static void on_begin(void *context, pid_t tid)
{
    struct probes *probes = context;
    struct probed_thread *thread = probes->located ? add_thread(probes, tid) : NULL;
    if (thread)
        set_entries(thread);
}

static void on_exec(void *context, pid_t tid)
{
    struct probes *probes = context;
    struct probed_thread *thread = add_thread(probes, tid);
    VEC_EACH(probe, &probes->list)
        probe->place.last_pid = 0;
    if (!probes->list.len) /* threads are only being counted */
        probes->located = probes->settled = true;
    uint64_t entry = thread && probes->list.len ? program_entry_address(tid) : 0;
    int result = entry ? trap_set_breakpoint(&thread->loaded, tid, entry) : 0;
    if (result < 0)
        blame_breakpoints(probes, "the program's entry", result);
}

static void on_end(void *context, pid_t tid)
{
    struct probes *probes = context;
    struct probed_thread *thread = thread_of(probes, tid);
    if (!thread)
        return;
    map_remove(&probes->threads, (uint64_t)tid);
    calls_end(&thread->calls);
    if (thread->counted)
        probes->observer->thread_ends(thread->counted);
    trap_clear(&thread->loaded);
    for (size_t i = 0; i < probes->list.len; i++)
        trap_clear(&thread->entries[i]);
    free(thread->entries);
    free(thread);
}

/* Setting and clearing traps is slow, so it is done while the gate is closed. */
static void move_gate(struct probes *probes, struct probe *probe)
{
    if (probe->role == CLOSES_GATE)
        run_switch(probes->run, GATE_FUNCTION, false);
    set_wanted(probes, probe, false);
    if (probe->role == CLOSES_GATE)
        return;
    if (probe + 1 < probes->list.at + probes->list.len)
        set_wanted(probes, probe + 1, true);
    run_switch(probes->run, GATE_FUNCTION, true);
}

static bool on_trap(void *context, pid_t tid)
{
    struct probes *probes = context;
    struct probed_thread *thread = thread_of(probes, tid);
    struct position now, then;
    if (!thread || !position_of(tid, &now))
        return false;
    if (trap_was_hit(&thread->loaded, &now, &then)) {
        trap_clear(&thread->loaded);
        if (probes->located || locate(probes, tid, &probes->failure) == 0)
            set_entries(thread);
        if (!probes->settled && probes->failure.code)
            kill(run_command_pid(probes->run), SIGKILL);
        probes->settled = true;
        return true;
    }
    if (thread->counted)
        probes->observer->thread_stopped(thread->counted);
    bool at_breakpoint = calls_check_return(&thread->calls, &now);
    VEC_EACH(probe, &probes->list) {
        struct trap *trap = entry_trap(thread, probe);
        if (!trap_was_hit(trap, &now, &then))
            continue;
        at_breakpoint |= !trap->ring;
        if (probe->role == COUNTS_CALLS) {
            calls_enter(&thread->calls, (size_t)(probe - probes->list.at), &then);
        } else {
            move_gate(probes, probe);
            break; /* one call does not both open and close the gate */
        }
    }
    return at_breakpoint;
}

static void stop_tracing(struct probes *probes)
{
    struct id_list tids = {0};
    struct probed_thread *thread;
    EACH_THREAD(thread, probes)
    VEC_PUSH(&tids.ids, thread->calls.tid);
    VEC_EACH(tid, &tids.ids)
        on_end(probes, *tid);
    VEC_FREE(&tids.ids);
    if (probes->tracing)
        tracer_close(&probes->tracer);
    probes->tracing = false;
}

static bool serve(void *context)
{
    struct probes *probes = context;
    tracer_serve(&probes->tracer);
    bool needed = probes->observer;
    VEC_EACH(probe, &probes->list)
        needed |= probe->wanted;
    if (!needed)
        stop_tracing(probes);
    return needed;
}

/* Opening and closing. */

static int follow_target(struct probes *probes, struct tacho_error *error)
{
    const struct target_options *target = probes->target;
    if (!target_is_attached(target))
        return tracer_follow_thread(&probes->tracer, run_command_pid(probes->run), error);
    int result =
        locate(probes, (target->pids.ids.len ? &target->pids : &target->tids)->ids.at[0], error);
    for (size_t i = 0; result == 0 && i < target->pids.ids.len; i++)
        result = tracer_follow_process(&probes->tracer, target->pids.ids.at[i], error);
    for (size_t i = 0; result == 0 && i < target->tids.ids.len; i++)
        result = tracer_follow_thread(&probes->tracer, target->tids.ids.at[i], error);
    probes->settled = true;
    return result;
}

static void list_probes(struct probes *probes, const struct gate_options *gate)
{
    const struct probe_observer *observer = probes->observer;
    for (size_t i = 0; observer && i < observer->function_count; i++)
        VEC_PUSH(&probes->list,
                 {.function = observer->functions[i], .role = COUNTS_CALLS, .wanted = true});
    if (gate->start_at)
        VEC_PUSH(&probes->list, {.function = gate->start_at, .role = OPENS_GATE, .wanted = true});
    if (gate->stop_at)
        VEC_PUSH(&probes->list,
                 {.function = gate->stop_at, .role = CLOSES_GATE, .wanted = !gate->start_at});
}

int probes_open(struct probes **out, struct run *run, const struct run_options *options,
                struct probe_observer *observer, struct tacho_error *error)
{
    *out = NULL;
    if (!observer && !options->gate.start_at && !options->gate.stop_at)
        return 0;
    if (target_is_cpu_wide(&options->target))
        return fail_with(
            error, -EINVAL,
            "functions are probed in a command, or with -p or -t: not with -a, -C or -G");
    struct probes *probes = *out = NEW(struct probes);
    *probes = (struct probes){.run = run, .target = &options->target, .observer = observer};
    list_probes(probes, &options->gate);
    struct tracer_hooks hooks = {on_begin, on_exec, on_trap, on_end, probes};
    int result = tracer_open(&probes->tracer, hooks, run_command_pid(run), error);
    if (result < 0)
        return result;
    probes->tracing = true;
    run_watch(run, probes->tracer.fd, serve, probes);
    return follow_target(probes, error);
}

int probes_settle(struct probes *probes, struct tacho_error *error)
{
    if (!probes)
        return 0;
    while (!probes->settled && !probes->failure.code &&
           !run_wait(probes->run, clock_now_ns() + NS_PER_MS))
        continue;
    if (!probes->failure.code)
        return 0;
    *error = probes->failure;
    if (!target_is_attached(probes->target)) {
        if (!probes->settled)
            kill(run_command_pid(probes->run), SIGKILL);
        run_wait(probes->run, RUN_NO_DEADLINE);
    }
    return error->code = -ECANCELED;
}

void probes_close(struct probes *probes, struct notes *notes)
{
    if (!probes)
        return;
    stop_tracing(probes);
    VEC_EACH(probe, &probes->list) {
        probe_explain(probe, notes);
        probe_place_free(&probe->place);
    }
    VEC_FREE(&probes->list);
    map_free(&probes->threads);
    free(probes);
}
