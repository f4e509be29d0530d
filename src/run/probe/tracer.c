#include "run/probe/tracer.h"

#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "run/probe/trap.h"
#include "run/target/threads.h"
#include "support/memory.h"

int tracer_open(struct tracer *tracer, struct tracer_hooks hooks, pid_t command,
                struct tacho_error *error)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    *tracer = (struct tracer){.hooks = hooks, .command = command};
    tracer->fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    return tracer->fd < 0 ? fail_system(error, -errno, "cannot follow threads") : 0;
}

static bool is_followed(const struct tracer *tracer, pid_t tid)
{
    return map_find(&tracer->threads, (uint64_t)tid);
}

static void begin(struct tracer *tracer, pid_t tid)
{
    *map_at(&tracer->threads, (uint64_t)tid) = false;
    tracer->hooks.begin(tracer->hooks.context, tid);
}

static void end(struct tracer *tracer, pid_t tid)
{
    if (is_followed(tracer, tid))
        tracer->hooks.end(tracer->hooks.context, tid);
    map_remove(&tracer->threads, (uint64_t)tid);
}

int tracer_follow_thread(struct tracer *tracer, pid_t tid, struct tacho_error *error)
{
    long options =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    if (is_followed(tracer, tid))
        return 0;
    if (ptrace(PTRACE_SEIZE, tid, 0, options) == 0) {
        begin(tracer, tid);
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

struct stop {
    pid_t tid;
    int event, signal;
    bool by_trap, after_step;
};

/* The next thread that has stopped, with those that have ended seen to on the way. */
static bool next_stop(struct tracer *tracer, struct stop *stop)
{
    for (;;) {
        siginfo_t info = {0};
        waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
        bool command_ended = info.si_pid == tracer->command && info.si_code != CLD_TRAPPED;
        if (info.si_pid && command_ended) {
            end(tracer, tracer->command);
            info.si_pid = 0;
            waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
        }
        if (info.si_pid && info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED)
            end(tracer, info.si_pid); /* while /proc still has its name */
        int status;
        if (!info.si_pid || waitpid(info.si_pid, &status, WNOHANG | WUNTRACED | __WALL) <= 0)
            return false;
        if (!WIFSTOPPED(status)) {
            end(tracer, info.si_pid);
            continue;
        }
        *stop =
            (struct stop){.tid = info.si_pid, .event = status >> 16, .signal = WSTOPSIG(status)};
        const uint64_t *stepping = map_find(&tracer->threads, (uint64_t)stop->tid);
        if (!stop->event && ptrace(PTRACE_GETSIGINFO, stop->tid, 0, &info) == 0) {
            stop->by_trap = trap_sent(&info);
            stop->after_step =
                stepping && *stepping && info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE;
        }
        return true;
    }
}

static long signal_to_pass_on(const struct stop *stop)
{
    return stop->event || stop->by_trap || stop->after_step ? 0 : stop->signal;
}

static void serve_stop(struct tracer *tracer, const struct stop *stop)
{
    if (stop->event == PTRACE_EVENT_EXEC) {
        unsigned long former_tid = 0;
        ptrace(PTRACE_GETEVENTMSG, stop->tid, 0, &former_tid);
        end(tracer, (pid_t)former_tid);
        end(tracer, stop->tid);
        *map_at(&tracer->threads, (uint64_t)stop->tid) = false;
        tracer->hooks.exec(tracer->hooks.context, stop->tid);
    } else if (!is_followed(tracer, stop->tid)) {
        begin(tracer, stop->tid);
    }
    bool at_breakpoint = stop->by_trap && tracer->hooks.trap(tracer->hooks.context, stop->tid);
    bool step = at_breakpoint && BREAKPOINTS_NEED_A_STEP; /* which PTRACE_CONT would cancel */
    bool job_stopped = stop->event == PTRACE_EVENT_STOP && stop->signal != SIGTRAP;
    *map_at(&tracer->threads, (uint64_t)stop->tid) = step;
    ptrace(job_stopped ? PTRACE_LISTEN
           : step      ? PTRACE_SINGLESTEP
                       : PTRACE_CONT,
           stop->tid, 0, signal_to_pass_on(stop));
}

static void clear_wakeup(const struct tracer *tracer)
{
    struct signalfd_siginfo info;
    while (read(tracer->fd, &info, sizeof info) > 0)
        continue;
}

void tracer_serve(struct tracer *tracer)
{
    enum { STOPS_A_TURN = 256 };
    clear_wakeup(tracer);
    struct stop stop;
    for (int served = 0; served < STOPS_A_TURN; served++) {
        if (!next_stop(tracer, &stop))
            return;
        serve_stop(tracer, &stop);
    }
    raise(SIGCHLD); /* come back for the rest, once Ctrl-C has had its chance */
}

/* Were the thread let go before it has taken such a signal, it would stop for good. */
static bool trap_signal_is_pending(pid_t tid)
{
    siginfo_t info;
    for (struct __ptrace_peeksiginfo_args peek = {.nr = 1};
         ptrace(PTRACE_PEEKSIGINFO, tid, &peek, &info) == 1; peek.off++)
        if (trap_sent(&info))
            return true;
    return false;
}

static void let_go(struct tracer *tracer, const struct stop *stop)
{
    unsigned long started = 0;
    if (stop->event >= PTRACE_EVENT_FORK && stop->event <= PTRACE_EVENT_CLONE &&
        ptrace(PTRACE_GETEVENTMSG, stop->tid, 0, &started) == 0 &&
        thread_tracer((pid_t)started) == getpid())
        *map_at(&tracer->threads, started) = false;
    if (trap_signal_is_pending(stop->tid)) {
        ptrace(PTRACE_CONT, stop->tid, 0, signal_to_pass_on(stop));
    } else {
        ptrace(PTRACE_DETACH, stop->tid, 0, signal_to_pass_on(stop));
        map_remove(&tracer->threads, (uint64_t)stop->tid);
    }
}

void tracer_close(struct tracer *tracer)
{
    enum { LOOK_EVERY_MS = 10 };
    struct id_list gone = {0};
    struct map_slot thread;
    for (size_t at = 0; map_next(&tracer->threads, &at, &thread);)
        if (ptrace(PTRACE_INTERRUPT, (pid_t)thread.key, 0, 0) < 0 ||
            thread_has_ended((pid_t)thread.key))
            VEC_PUSH(&gone.ids, (pid_t)thread.key);
    VEC_EACH(tid, &gone.ids)
        end(tracer, *tid);
    VEC_FREE(&gone.ids);

    /* One that is stuck in the kernel is let go when tacho exits. */
    uint64_t give_up_ns = clock_now_ns() + 2 * NS_PER_S;
    while (tracer->threads.len && clock_now_ns() < give_up_ns) {
        clear_wakeup(tracer);
        for (struct stop stop; next_stop(tracer, &stop);)
            let_go(tracer, &stop);
        poll(&(struct pollfd){tracer->fd, POLLIN, 0}, 1, tracer->threads.len ? LOOK_EVERY_MS : 0);
    }
    map_free(&tracer->threads);
    close_fd(&tracer->fd);
}
