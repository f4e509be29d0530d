#include "run/target/run.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "count/reading.h"
#include "run/target/control.h"
#include "run/target/gate.h"
#include "run/target/hotplug.h"
#include "run/target/interrupts.h"
#include "run/target/prctl_hearing.h"
#include "run/target/process_state.h"
#include "run/target/target.h"
#include "run/target/watchers.h"
#include "support/exit_status.h"
#include "support/memory.h"
#include "support/numbers.h"

/* How long a command gets to end when tacho asks, and how often attached threads are looked for. */
#define GRACE_NS (2 * NS_PER_S)
#define LOOK_EVERY_NS (20 * NS_PER_MS)

/* A second signal may be the end of the command. */
#define LAST_GRACE_NS (100 * NS_PER_MS)

#define SETTLE_IN_AFTER_NS (10 * NS_PER_MS)

enum phase { HELD, MEASURING, ENDING, ENDED };

struct gate_follower {
    void (*moved)(void *context, bool open);
    void *context;
};

struct run {
    const struct run_options *options;
    enum phase phase;
    struct target target;
    struct gate gate;
    struct prctl_hearing prctl;
    struct fd_list ungated;
    struct watchers watchers;
    struct control *control;
    struct interrupts interrupts;
    int stop_requests;
    struct hotplug_watch hotplug;
    VEC(struct gate_follower) followers;
    void (*on_new_thread)(void *context);
    void *new_thread_context;
    void (*on_snapshot)(void *context, bool awaits_answer);
    void *snapshot_context;
    uint64_t exec_ns;
    uint64_t running_ns; /* when exec was seen to be over: a delay from here is never short */
    int last_signal;
    uint64_t grace_ends_ns;
    struct run_outcome outcome;
};

/* One of them may have it moved again meanwhile. */
static void tell_followers(const struct run *run)
{
    VEC_EACH(follower, &run->followers)
        follower->moved(follower->context, run->gate.open);
}

/* Ending. */

static void stop_measuring(struct run *run)
{
    if (run->phase != MEASURING)
        return;
    run->outcome.elapsed_ns = clock_now_ns() - run->exec_ns;
    gate_end(&run->gate);
    run->phase = ENDING;
    tell_followers(run); /* an interrupted command may go on for a while */
}

/* The kernel takes a task's events away when it gains privilege, and says nothing. */
static void note_lost_track(struct run_outcome *outcome)
{
    uint64_t used_ns = outcome->usage.user_ns + outcome->usage.system_ns;
    if (!outcome->usage_is_of_span || !outcome->cpu_ns_known ||
        used_ns < 4 * outcome->cpu_ns + 20 * NS_PER_MS)
        return;
    notes_add(&outcome->notes, NOTE_INCOMPLETE, "unmeasurable-program",
              "The counters saw only %s of the %s of CPU time that the command used: the kernel "
              "stops measuring a program that is setuid or unreadable. Run tacho as its owner.",
              format_duration((double)outcome->cpu_ns).text, format_duration((double)used_ns).text);
}

static void finish(struct run *run)
{
    struct run_outcome *outcome = &run->outcome;
    stop_measuring(run);
    run->phase = ENDED;
    interrupts_stop(&run->interrupts);
    VEC_EACH(fd, &run->ungated.fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    gate_describe(&run->gate, run_knows_cpu_ns(run), outcome);
    outcome->usage_is_of_span = outcome->usage_known && !outcome->gated && !outcome->cut_short &&
                                !run->options->target.no_inherit;
    note_lost_track(outcome);
    outcome->needs_no_prctl = exec_watch_explain(run->prctl.exec_watch, &outcome->notes);
    hotplug_explain(&run->hotplug, &run->target, &outcome->notes);
}

/* `patience_ns` is how long the command then gets to end. */
static void end_early(struct run *run, int number, uint64_t patience_ns)
{
    stop_measuring(run);
    if (!run->target.child.pid) {
        finish(run);
        return;
    }
    run->outcome.cut_short = target_is_the_command(&run->target);
    child_signal(&run->target.child, number);
    run->grace_ends_ns = saturating_add(clock_now_ns(), patience_ns);
}

static void interrupt(struct run *run)
{
    if (run->phase == ENDED)
        return;
    run->outcome.interrupted = true;
    if (run->phase != ENDING)
        end_early(run, SIGTERM, GRACE_NS);
}

static void time_out(struct run *run)
{
    end_early(run, SIGTERM, GRACE_NS);
    if (run->outcome.cut_short)
        notes_add(&run->outcome.notes, NOTE_CAVEAT, "timeout",
                  "--timeout ended the command before it had finished.");
}

/* A command that takes no hint is left running: killing it could lose work. */
static void stop_waiting(struct run *run, int number)
{
    notes_add(&run->outcome.notes, NOTE_INCOMPLETE, "still-running",
              "The command did not end on %s, and is still running as %d.",
              number == SIGINT   ? "Ctrl-C"
              : number == SIGHUP ? "SIGHUP"
                                 : "SIGTERM",
              run->target.child.pid);
    run->outcome.exit_status = EXIT_SIGNAL_BASE + number;
    run->outcome.interrupted = true;
    finish(run);
}

/* The signal is the command's, which may take as long over it as it likes. One that had not yet
 * started has missed a signal to its group. */
static void take_signal(struct run *run, const struct interrupt *signal)
{
    bool command_has_it =
        signal->reached_group && run->running_ns && getpgid(run->target.child.pid) == getpgrp();
    int passed_on = command_has_it ? 0 : signal->number;
    run->outcome.interrupted = run->outcome.signalled = true;
    if (signal->is_first) {
        end_early(run, passed_on, UINT64_MAX);
        return;
    }
    child_signal(&run->target.child, passed_on);
    run->last_signal = signal->number;
    run->grace_ends_ns = clock_now_ns() + LAST_GRACE_NS;
}

/* Watchers. */

static bool on_command_end(void *context)
{
    struct run *run = context;
    stop_measuring(run);
    run->outcome.exit_status = child_reap(&run->target.child, &run->outcome.usage);
    run->outcome.usage_known = target_is_the_command(&run->target);
    if (run->phase != ENDED)
        finish(run);
    return false;
}

static bool ask_for_snapshot(struct run *run, const char *how, bool awaits_answer)
{
    if (run->on_snapshot)
        run->on_snapshot(run->snapshot_context, awaits_answer);
    else
        notes_add_on(&run->outcome.notes, NOTE_CAVEAT, "no-snapshots", how,
                     "%s was ignored: only tacho record --last or --switch-output takes snapshots.",
                     how);
    return run->on_snapshot;
}

static bool on_signal(void *context)
{
    struct run *run = context;
    struct interrupt signal;
    if (run->phase == ENDED || !interrupts_take(&run->interrupts, &signal))
        return true;
    if (signal.number == SNAPSHOT_SIGNAL)
        ask_for_snapshot(run, "SIGUSR2", false);
    else
        take_signal(run, &signal);
    return true;
}

static bool on_stop_request(void *context)
{
    interrupt(context);
    return false;
}

static enum control_reply obey_control(void *context, enum control_word word, const char *text)
{
    enum { MOST_NOTES = 8 };
    struct run *run = context;
    if (word == CONTROL_SNAPSHOT)
        return ask_for_snapshot(run, "snapshot on --control", true) ? CONTROL_LATER : CONTROL_NAK;
    if (word == CONTROL_ENABLE || word == CONTROL_DISABLE)
        run_switch(run, GATE_CONTROL, word == CONTROL_ENABLE);
    else if (word == CONTROL_STOP)
        interrupt(run);
    else if (word == CONTROL_UNKNOWN && run->outcome.notes.list.len < MOST_NOTES)
        notes_add_on(&run->outcome.notes, NOTE_CAVEAT, "unknown-control", text,
                     "--control ignored '%s': it knows enable, disable, ping, snapshot and stop.",
                     text);
    return word == CONTROL_UNKNOWN ? CONTROL_NAK : CONTROL_ACK;
}

static bool on_control(void *context)
{
    struct run *run = context;
    return control_serve(run->control, obey_control, run);
}

/* Preparing. */

static void add_witnesses(struct run *run)
{
    struct run_sites sites = run_sites(run, false);
    VEC_EACH(site, &sites.list) {
        if (site->pid < 0) { /* one CPU, with no cgroup, tells all there is to know */
            site->gated.cgroup_fd = -1;
            gate_add_witness(&run->gate, site);
            break;
        }
        gate_add_witness(&run->gate, site);
    }
    VEC_FREE(&sites.list);
}

static int prepare(struct run *run, struct tacho_error *error)
{
    const struct run_options *options = run->options;
    int result = interrupts_open(&run->interrupts);
    if (result < 0)
        return fail_system(error, result, "cannot watch for signals");
    run->stop_requests = eventfd(0, EFD_CLOEXEC);
    if (run->stop_requests < 0)
        return fail_system(error, -errno, "cannot prepare the run");
    result = options->gate.control ? control_open(&run->control, options->gate.control, error) : 0;
    if (result == 0)
        result = target_open(&run->target, &options->target, error);
    if (result == 0)
        result = prctl_hearing_start(&run->prctl, run, &run->target, options->gate.prctl_chosen,
                                     &run->outcome.notes, error);
    if (result < 0)
        return result;

    run_watch(run, run->interrupts.fd, on_signal, run);
    run_watch(run, run->stop_requests, on_stop_request, run);
    target_watch(&run->target, &run->watchers);
    if (run->control)
        run_watch(run, control_fd(run->control), on_control, run);
    if (run->target.child.pid)
        run_watch(run, run->target.child.pidfd, on_command_end, run);
    add_witnesses(run);
    hotplug_watch(&run->hotplug, &run->target);
    return 0;
}

int run_prepare(struct run **out, const struct run_options *options, struct tacho_error *error)
{
    struct run *run = NEW(struct run);
    run->options = options;
    run->gate = gate_with(&options->gate);
    run->prctl = prctl_hearing_for(options);
    run->stop_requests = -1;
    run->last_signal = SIGTERM;
    if (prepare(run, error) < 0) {
        run_free(run);
        /* A missing FIFO or cgroup must not pass for a missing command. */
        return error->code = error->code == -ENOENT ? -ENODEV : error->code;
    }
    *out = run;
    return 0;
}

struct run_sites run_sites(const struct run *run, bool per_cpu)
{
    struct run_sites sites = target_sites(&run->target, per_cpu);
    VEC_EACH(site, &sites.list) {
        site->gated.enable_on_exec &= run->gate.open;
        if (run->prctl.mode == PRCTL_MAIN)
            site->gated.opener = (struct event_opener *)&run->target.child.opener;
    }
    return sites;
}

void run_gate_event(struct run *run, int leader_fd)
{
    VEC_PUSH(&run->gate.leaders.fds, leader_fd);
}

void run_gate_cpu_event(struct run *run, int leader_fd)
{
    run_gate_event(run, leader_fd);
    VEC_PUSH(&run->gate.on_cpus.fds, leader_fd);
}

void run_ungated_event(struct run *run, int leader_fd)
{
    VEC_PUSH(&run->ungated.fds, leader_fd);
}

void run_watch(struct run *run, int fd, bool (*ready)(void *context), void *context)
{
    watchers_add(&run->watchers, fd, (struct watcher){ready, context});
}

void run_on_switch(struct run *run, void (*moved)(void *context, bool open), void *context)
{
    VEC_PUSH(&run->followers, {moved, context});
    moved(context, run->gate.open);
}

/* Running. */

void run_switch(struct run *run, enum gate_source source, bool open)
{
    if (run->phase != MEASURING)
        return;
    gate_switch(&run->gate, source, open);
    tell_followers(run);
}

bool run_probes_prctl(const struct run *run)
{
    return run->prctl.mode == PRCTL_PROBED;
}

bool run_guards_prctl(const struct run *run)
{
    return run->prctl.mode == PRCTL_ALL && run->prctl.wants_guard;
}

void run_on_new_thread(struct run *run, void (*born)(void *context), void *context)
{
    run->on_new_thread = born;
    run->new_thread_context = context;
}

void run_admit_tracer(struct run *run)
{
    if (target_is_the_command(&run->target))
        child_admit_tracer(&run->target.child);
}

void run_obey_deputy(struct run *run, enum deputy_word word)
{
    if (word == DEPUTY_OPEN || word == DEPUTY_CLOSE)
        run_switch(run, GATE_FUNCTION, word == DEPUTY_OPEN);
    else if (word == DEPUTY_ENABLE || word == DEPUTY_DISABLE)
        run_switch(run, GATE_PRCTL, word == DEPUTY_ENABLE);
    else if (word == DEPUTY_NEW_THREAD && run->on_new_thread)
        run->on_new_thread(run->new_thread_context);
    else if (word == DEPUTY_LATE)
        notes_add(&run->outcome.notes, NOTE_INCOMPLETE, "late-gate",
                  "The gate moved late: tacho was stopped or held up, and the program went on "
                  "without it. Measure again.");
}

void run_on_snapshot(struct run *run, void (*take)(void *context, bool awaits_answer),
                     void *context)
{
    run->on_snapshot = take;
    run->snapshot_context = context;
}

void run_snapshot(struct run *run)
{
    if (run->on_snapshot)
        run->on_snapshot(run->snapshot_context, false);
}

void run_answer_snapshot(const struct run *run)
{
    control_answer(run->control, CONTROL_ACK);
}

void run_stop(struct run *run)
{
    eventfd_write(run->stop_requests, 1);
}

void run_output_failed(struct run *run, int code)
{
    if (code == -EPIPE || !run->target.child.pid)
        run_stop(run);
}

void run_expect_thread_signals(struct run *run)
{
    run->interrupts.wants_relay = true;
}

int run_start(struct run *run, struct tacho_error *error)
{
    size_t latecomers = run->options->target.no_inherit ? 0 : target_latecomers(&run->target);
    if (latecomers)
        notes_add(&run->outcome.notes, NOTE_INCOMPLETE, "late-threads",
                  "%zu of the threads started while tacho was attaching, and may be left out.",
                  latecomers);

    if (run->target.forbidden)
        notes_add(&run->outcome.notes, NOTE_INCOMPLETE, "forbidden-descendants",
                  "%zu of the %s are left out: they are another user's. Run tacho as root.",
                  run->target.forbidden,
                  run->options->target.all_processes ? "processes" : "descendants");

    bool exec_enables = target_is_the_command(&run->target);
    VEC_EACH(fd, &run->ungated.fds)
        if (!exec_enables)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    run->exec_ns = clock_now_ns();
    gate_begin(&run->gate, exec_enables);
    run->phase = MEASURING;
    on_signal(run);

    uint64_t exec_ns = 0;
    int result = run->target.child.pid ? child_release(&run->target.child, &exec_ns, error) : 0;
    if (exec_enables)
        run->exec_ns = exec_ns;
    run->running_ns = clock_now_ns();
    return result;
}

/* Does what is due, and returns when there is more to do. */
static uint64_t keep_time(struct run *run, uint64_t now)
{
    uint64_t since_exec = now - run->running_ns, timeout = run->options->timeout_ms * NS_PER_MS;
    if (run->phase == MEASURING && timeout && since_exec >= timeout)
        time_out(run);
    if (run->phase == MEASURING && target_has_gone(&run->target))
        interrupt(run);
    if (run->phase == ENDING && now >= run->grace_ends_ns)
        stop_waiting(run, run->last_signal);
    bool is_young = since_exec < SETTLE_IN_AFTER_NS;
    if (run->phase != ENDED && !is_young)
        interrupts_settle_in(&run->interrupts, run->target.child.pid);
    if (run->phase != MEASURING)
        return run->grace_ends_ns;

    bool open;
    while (gate_delay_is_due(&run->gate, since_exec, &open))
        run_switch(run, GATE_DELAY, open);
    uint64_t next = MIN(gate_delay_next(&run->gate), timeout ? timeout : UINT64_MAX);
    if (run->options->target.tids.ids.len)
        next = MIN(next, since_exec + LOOK_EVERY_NS);
    if (is_young)
        next = MIN(next, SETTLE_IN_AFTER_NS);
    return next == UINT64_MAX ? RUN_NO_DEADLINE : run->running_ns + next;
}

bool run_wait(struct run *run, uint64_t deadline_ns)
{
    while (run->phase != ENDED) {
        uint64_t next = keep_time(run, clock_now_ns());
        if (run->phase == ENDED)
            break;
        watchers_serve(&run->watchers, MIN(next, deadline_ns));
        if (run->phase != ENDED && clock_now_ns() >= deadline_ns)
            return false;
    }
    return true;
}

const struct id_list *run_processes(const struct run *run)
{
    return &run->target.processes;
}

pid_t run_command_pid(const struct run *run)
{
    return run->target.child.pid;
}

bool run_knows_cpu_ns(const struct run *run)
{
    return !target_is_cpu_wide(&run->options->target);
}

uint64_t run_cpu_ns(const struct run *run)
{
    return gate_cpu_ns(&run->gate);
}

uint64_t run_started_ns(const struct run *run)
{
    return run->exec_ns;
}

uint64_t run_closed_ns(const struct run *run, uint64_t elapsed_ns)
{
    uint64_t open_ns = gate_open_ns(&run->gate, run->exec_ns + elapsed_ns);
    return run->gate.ever_closed ? saturating_subtract(elapsed_ns, open_ns) : 0;
}

bool run_gate_moved_unseen(const struct run *run)
{
    return gate_moved_unseen(&run->gate);
}

const struct run_outcome *run_outcome(const struct run *run)
{
    return &run->outcome;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    target_free(&run->target);
    gate_free(&run->gate);
    control_close(run->control);
    watchers_free(&run->watchers);
    interrupts_close(&run->interrupts);
    close_fd(&run->stop_requests);
    prctl_hearing_end(&run->prctl);
    hotplug_watch_free(&run->hotplug);
    VEC_FREE(&run->ungated.fds);
    VEC_FREE(&run->followers);
    notes_free(&run->outcome.notes);
    free(run);
}

int run_failure_status(const struct tacho_error *error)
{
    return error->code == -ENOENT    ? EXIT_NOT_FOUND
           : error->code == -ENOEXEC ? EXIT_CANNOT_RUN
                                     : EXIT_TACHO_FAILED;
}
