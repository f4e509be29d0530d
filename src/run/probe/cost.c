#include "run/probe/cost.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "run/probe/trap.h"

enum { STOPS = 32 };

__attribute__((noinline)) static void do_nothing(void)
{
    __asm__ volatile("");
}

static _Noreturn void be_the_child(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) < 0 || raise(SIGSTOP) != 0)
        _exit(1);
    for (;;)
        do_nothing();
}

static bool wait_for_stop(pid_t child)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)child, &info, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
           info.si_code == CLD_TRAPPED;
}

static double cpu_time_ns(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) < 0 ? NAN
                                           : (double)time.tv_sec * NS_PER_S + (double)time.tv_nsec;
}

static double time_stops(pid_t child, struct trap *trap)
{
    clockid_t clock;
    if (clock_getcpuclockid(child, &clock) != 0 || !wait_for_stop(child) ||
        trap_set_breakpoint(trap, child, (uintptr_t)do_nothing) < 0)
        return NAN;
    double least = NAN;
    for (int stop = 0; stop < STOPS; stop++) {
        double before = cpu_time_ns(clock);
        ptrace(BREAKPOINTS_NEED_A_STEP && stop ? PTRACE_SINGLESTEP : PTRACE_CONT, child, 0, 0);
        if (!wait_for_stop(child))
            return NAN;
        least = fmin(least, cpu_time_ns(clock) - before);
    }
    return least;
}

double trap_cost_ns(void)
{
    static double cost_ns;
    if (cost_ns != 0)
        return cost_ns;
    pid_t child = fork();
    if (child == 0)
        be_the_child();
    if (child < 0)
        return NAN;
    struct trap trap = {0};
    cost_ns = time_stops(child, &trap);
    trap_clear(&trap);
    kill(child, SIGKILL);
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);)
        continue;
    return cost_ns;
}
