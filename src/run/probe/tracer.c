#include "run/probe/tracer.h"

#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "run/probe/failsafe.h"
#include "run/probe/leak_check.h"
#include "run/probe/trap.h"
#include "run/probe/waits.h"
#include "run/target/threads.h"
#include "support/memory.h"

#define AT_SYSTEM_CALL (SIGTRAP | 0x80)

struct tracee {
    pid_t tid, pid;
    bool job_stopped;
    bool checks_leaks;
    bool leaving; /* at its next stop */
    bool held;    /* until the other threads of its process have left */
    struct thread_wait wait;
    struct failsafe failsafe; /* in one thread of each process */
};

#define EACH_TRACEE(item, tracer) MAP_EACH(struct tracee, item, &(tracer)->threads)

int tracer_open(struct tracer *tracer, struct tracer_hooks hooks, struct tacho_error *error)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    *tracer = (struct tracer){.hooks = hooks};
    tracer->fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    return tracer->fd < 0 ? fail_system(error, -errno, "cannot follow threads") : 0;
}

/* Threads coming and going. */

static struct tracee *tracee_of(const struct tracer *tracer, pid_t tid)
{
    const uint64_t *tracee = map_find(&tracer->threads, (uint64_t)tid);
    return tracee ? (struct tracee *)*tracee : NULL;
}

static struct tracee *add(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = NEW(struct tracee);
    *tracee = (struct tracee){.tid = tid, .pid = thread_process(tid)};
    if (!tracer->closing) {
        if (tracee->pid == tid || !tracee_of(tracer, tracee->pid))
            failsafe_arm(&tracee->failsafe, tracee->pid);
        tracee->checks_leaks = program_checks_leaks(tid);
        wait_watch(&tracee->wait, tid);
    }
    *map_at(&tracer->threads, (uint64_t)tid) = (uintptr_t)tracee;
    return tracee;
}

static struct tracee *begin(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = add(tracer, tid);
    if (tracer->has_held)
        EACH_TRACEE(other, tracer)
            tracee->leaving |= other->held && other->pid == tracee->pid;
    if (!tracer->closing && !tracee->leaving)
        tracer->hooks.begin(tracer->hooks.context, tid);
    return tracee;
}

static void end(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = tracee_of(tracer, tid);
    if (!tracee)
        return;
    if (!tracer->closing)
        tracer->hooks.end(tracer->hooks.context, tid);
    map_remove(&tracer->threads, (uint64_t)tid);
    wait_unwatch(&tracee->wait);
    failsafe_disarm(&tracee->failsafe);
    free(tracee);
}

int tracer_follow_thread(struct tracer *tracer, pid_t tid, struct tacho_error *error)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (tracee_of(tracer, tid))
        return 0;
    if (ptrace(PTRACE_SEIZE, tid, 0, options) == 0) {
        if (begin(tracer, tid)->checks_leaks) /* only a stopped thread can be told where to stop */
            ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        return 0;
    }
    int code = -errno;
    if (thread_has_ended(tid) || thread_tracer(tid) == getpid()) /* one just started by another */
        return 0;
    error_describe_system(error, code, "cannot follow thread %d with ptrace", tid);
    error_remedy(error, thread_tracer(tid) > 0 ? "Detach the debugger that is tracing it."
                                               : "Run as root, or see kernel.yama.ptrace_scope; "
                                                 "a container needs CAP_SYS_PTRACE.");
    return code;
}

int tracer_follow_process(struct tracer *tracer, pid_t pid, struct tacho_error *error)
{
    int result = 0;
    for (size_t known = SIZE_MAX; result == 0 && known != tracer->threads.len;) {
        known = tracer->threads.len;
        struct id_list threads = {0};
        threads_of(pid, &threads);
        for (size_t i = 0; result == 0 && i < threads.ids.len; i++)
            result = tracer_follow_thread(tracer, threads.ids.at[i], error);
        VEC_FREE(&threads.ids);
    }
    return result;
}

/* Making way for a leak check. */

static void leave_process(struct tracer *tracer, struct tracee *checker)
{
    checker->held = tracer->has_held = true;
    EACH_TRACEE(tracee, tracer) {
        if (tracee->pid != checker->pid)
            continue;
        tracee->leaving = true;
        if (!tracer->closing)
            tracer->hooks.leave(tracer->hooks.context, tracee->tid);
        if (tracee != checker)
            ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
    }
}

static bool is_last_to_leave(const struct tracer *tracer, const struct tracee *checker)
{
    EACH_TRACEE(other, tracer)
        if (other->pid == checker->pid && !other->held && !thread_has_ended(other->tid))
            return false;
    return true;
}

static void detach(struct tracer *tracer, pid_t tid, long signal)
{
    ptrace(PTRACE_DETACH, tid, 0, signal);
    end(tracer, tid);
}

static void release_held(struct tracer *tracer)
{
    struct id_list free_to_go = {0};
    tracer->has_held = false;
    EACH_TRACEE(tracee, tracer) {
        if (tracee->held && is_last_to_leave(tracer, tracee))
            VEC_PUSH(&free_to_go.ids, tracee->tid);
        else
            tracer->has_held |= tracee->held;
    }
    VEC_EACH(tid, &free_to_go.ids)
        detach(tracer, *tid, 0);
    VEC_FREE(&free_to_go.ids);
}

/* Stops. */

struct stop {
    pid_t tid;
    int event, signal;
};

/* The next thread that has stopped, with those that have ended seen to on the way. */
static bool next_stop(struct tracer *tracer, struct stop *stop)
{
    for (;;) {
        siginfo_t info = {0};
        waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
        if (info.si_pid && info.si_code != CLD_TRAPPED)
            end(tracer, info.si_pid); /* while /proc still has its name */
        int status;
        if (!info.si_pid || waitpid(info.si_pid, &status, WNOHANG | __WALL) <= 0)
            return false;
        if (WIFSTOPPED(status)) {
            *stop = (struct stop){info.si_pid, status >> 16, WSTOPSIG(status)};
            return true;
        }
        end(tracer, info.si_pid);
    }
}

static struct tracee *serve_exec(struct tracer *tracer, pid_t tid)
{
    unsigned long former_tid = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, 0, &former_tid);
    end(tracer, (pid_t)former_tid);
    end(tracer, tid);
    struct tracee *tracee = add(tracer, tid);
    if (!tracer->closing)
        tracer->hooks.exec(tracer->hooks.context, tid);
    return tracee;
}

static void serve_system_call(struct tracer *tracer, struct tracee *tracee)
{
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof call, &call);
    bool enters = call.op == PTRACE_SYSCALL_INFO_ENTRY;
    if (enters && tracee->checks_leaks && call_starts_leak_check(call.entry.nr, call.entry.args[0]))
        leave_process(tracer, tracee);
    else
        wait_mend(&tracee->wait, tracee->tid,
                  enters            ? AT_CALL_ENTRY
                  : tracee->leaving ? AT_SIGNAL
                                    : AT_CALL_EXIT,
                  0);
}

/* Returns the signal that the thread is to have. */
static int serve_signal(struct tracer *tracer, struct tracee *tracee, int signal)
{
    siginfo_t info = {0};
    ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info);
    if (trap_sent(&info)) {
        if (!tracer->closing && !tracee->leaving)
            tracer->hooks.trap(tracer->hooks.context, tracee->tid);
        return 0;
    }
    int option = restart_prctl(tracee->tid, signal);
    if (option && !tracer->closing)
        tracer->hooks.prctl(tracer->hooks.context, option);
    wait_mend(&tracee->wait, tracee->tid, AT_SIGNAL, signal);
    return signal;
}

/* Were it let go with a trap's signal still to come, it would stop for good. */
static bool may_go(const struct tracee *tracee)
{
    return tracee->job_stopped || !thread_has_pending(tracee->tid, SIGSTOP);
}

static void serve_stop(struct tracer *tracer, const struct stop *stop)
{
    struct tracee *tracee = stop->event == PTRACE_EVENT_EXEC
                                ? serve_exec(tracer, stop->tid)
                                : tracee_of(tracer, stop->tid) ?: begin(tracer, stop->tid);
    long signal = 0;
    tracee->job_stopped = stop->event == PTRACE_EVENT_STOP && stop->signal != SIGTRAP;
    if (stop->signal == AT_SYSTEM_CALL)
        serve_system_call(tracer, tracee);
    else if (!stop->event)
        signal = serve_signal(tracer, tracee, stop->signal);
    else if (stop->event == PTRACE_EVENT_STOP)
        wait_mend(&tracee->wait, tracee->tid, AT_SIGNAL, 0);
    tracer->has_deadlines |= tracee->wait.timed;

    if (tracee->held)
        return;
    bool steps = trap_is_being_passed(tracee->tid); /* any other request would cancel the step */
    if (tracee->leaving && !steps && may_go(tracee))
        detach(tracer, tracee->tid, signal);
    else
        ptrace(tracee->job_stopped                                       ? PTRACE_LISTEN
               : steps                                                   ? PTRACE_SINGLESTEP
               : tracee->checks_leaks || wait_needs_calls(&tracee->wait) ? PTRACE_SYSCALL
                                                                         : PTRACE_CONT,
               tracee->tid, 0, signal);
}

/* Interrupts the waits that are over, and returns when the next one is. */
static uint64_t keep_deadlines(struct tracer *tracer)
{
    uint64_t next = UINT64_MAX, now = clock_now_ns();
    EACH_TRACEE(tracee, tracer) {
        struct thread_wait *wait = &tracee->wait;
        if (!wait->timed || !wait->deadline_ns)
            continue;
        if (wait->deadline_ns > now) {
            next = MIN(next, wait->deadline_ns);
        } else {
            ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
            wait->deadline_ns = 0;
        }
    }
    tracer->has_deadlines = next != UINT64_MAX;
    return next;
}

uint64_t tracer_serve(struct tracer *tracer)
{
    enum { STOPS_A_TURN = 16 }; /* then tacho has its turn */
    for (struct signalfd_siginfo info; read(tracer->fd, &info, sizeof info) > 0;)
        continue;
    int served = 0;
    for (struct stop stop; served < STOPS_A_TURN && next_stop(tracer, &stop); served++)
        serve_stop(tracer, &stop);
    if (tracer->has_held)
        release_held(tracer);
    uint64_t next = tracer->has_deadlines ? keep_deadlines(tracer) : UINT64_MAX;
    return served == STOPS_A_TURN ? 0 : next;
}

/* A signal that is no longer pending has stopped its thread already. So once none is, one more
 * stop of each thread is all that can be left. */
void tracer_close(struct tracer *tracer)
{
    enum { LOOK_EVERY_MS = 5 };
    tracer->closing = true;
    for (bool settled = false; !settled;) {
        settled = true;
        EACH_TRACEE(tracee, tracer)
            settled &= may_go(tracee) || thread_has_ended(tracee->tid);
        if (!settled && tracer_serve(tracer))
            poll(&(struct pollfd){tracer->fd, POLLIN, 0}, 1, LOOK_EVERY_MS);
    }
    struct id_list tids = {0};
    EACH_TRACEE(tracee, tracer)
        VEC_PUSH(&tids.ids, tracee->tid);
    VEC_EACH(tid, &tids.ids) {
        int status;
        if (waitpid(*tid, &status, WNOHANG | __WALL) > 0 && WIFSTOPPED(status))
            serve_stop(tracer, &(struct stop){*tid, status >> 16, WSTOPSIG(status)});
    }
    VEC_FREE(&tids.ids);
    EACH_TRACEE(tracee, tracer)
        failsafe_disarm(&tracee->failsafe);
}
