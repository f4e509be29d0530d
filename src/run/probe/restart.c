#include "run/probe/restart.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "run/probe/trap.h"
#include "run/target/threads.h"

static void set_registers(pid_t tid, struct user_regs_struct *registers)
{
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers});
}

static bool switches_events(uint64_t number, uint64_t option)
{
    return number == SYS_prctl && ((int)option == PR_TASK_PERF_EVENTS_ENABLE ||
                                   (int)option == PR_TASK_PERF_EVENTS_DISABLE);
}

#if defined(__x86_64__)

/* The kernel's ERESTARTSYS, ERESTARTNOINTR and ERESTARTNOHAND. */
enum { RESTART_IF_ASKED = 512, RESTART_ALWAYS, RESTART_UNLESS_HANDLED };

int restart_prctl(pid_t tid, int signal UNUSED)
{
    struct user_regs_struct now;
    if (registers_of(tid, &now) && switches_events(now.orig_rax, now.rdi) &&
        (long)now.rax == -RESTART_IF_ASKED) {
        now.rax = (uint64_t)-RESTART_ALWAYS;
        set_registers(tid, &now);
    }
    return 0;
}

bool restart_examine(struct restart *restart, pid_t tid, enum wait_stop stop UNUSED,
                     int signal UNUSED, struct stopped_call *call)
{
    struct user_regs_struct now;
    if (!registers_of(tid, &now))
        return false;
    long number = (long)now.orig_rax, result = (long)now.rax;
    bool is_same = now.rip == restart->pc && now.rsp == restart->sp && number == restart->number;
    bool is_interrupted = number >= 0 && number != SYS_close &&
                          (result == -EINTR || (is_same && result == -RESTART_UNLESS_HANDLED));
    *call = (struct stopped_call){number, now.rdx, now.r10, now.r8, is_interrupted, is_same, now};
    return true;
}

void restart_forgo(struct restart *restart, pid_t tid, struct stopped_call *call, long result)
{
    *restart = (struct restart){0};
    call->registers.rax = (uint64_t)result;
    set_registers(tid, &call->registers);
}

void restart_call(struct restart *restart, pid_t tid, struct stopped_call *call)
{
    restart_forgo(restart, tid, call, -RESTART_UNLESS_HANDLED);
    *restart = (struct restart){call->registers.rip, call->registers.rsp, .number = call->number};
}

#else

/* By the time that the tracer hears of a signal, the kernel has decided not to restart the call,
 * and has put its result in place of its first argument. So the tracer
 * winds the thread back itself, and forward again if a handler is to run. */

#define SVC UINT32_C(0xd4000001)

enum { SVC_SIZE = 4 };

/* The kernel has wound the thread back, but makes the call fail if it is still there for a handler.
 */
int restart_prctl(pid_t tid, int signal)
{
    struct user_regs_struct now;
    if (!registers_of(tid, &now) || !switches_events(now.regs[8], now.regs[0]) ||
        (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, now.pc, 0) != SVC || !thread_catches(tid, signal))
        return 0;
    int option = (int)now.regs[0];
    now.regs[0] = 0;
    now.pc += SVC_SIZE;
    set_registers(tid, &now);
    return option;
}

/* Any other EINTR may have been restored by sigreturn, unseen. */
static bool fails_without_handler(long number)
{
    return number == SYS_epoll_pwait || number == EPOLL_PWAIT2 || number == SYS_io_getevents ||
           number == SYS_rt_sigtimedwait || number == SYS_semop || number == SYS_semtimedop;
}

/* The kernel still has it, and shows it for a stop whose siginfo says seccomp. */
static bool recover_first_argument(pid_t tid, struct stopped_call *call)
{
    siginfo_t real, seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info info = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &real) < 0)
        return false;
    ptrace(PTRACE_SETSIGINFO, tid, 0, &seccomp);
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, 0, &real);
    call->registers.regs[0] = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

static struct restart place_of(const struct stopped_call *call)
{
    return (struct restart){call->registers.pc, call->registers.sp, .number = call->number};
}

bool restart_examine(struct restart *restart, pid_t tid, enum wait_stop stop, int signal,
                     struct stopped_call *call)
{
    struct user_regs_struct now;
    if (!registers_of(tid, &now))
        return false;
    long number = (long)now.regs[8];
    bool is_alike = now.sp == restart->sp && number == restart->number;
    bool is_wound_back = is_alike && now.pc + SVC_SIZE == restart->pc;
    now.pc += is_wound_back ? SVC_SIZE : 0;
    *call = (struct stopped_call){number,
                                  now.regs[2],
                                  now.regs[3],
                                  now.regs[4],
                                  .is_the_restarted = is_alike && now.pc == restart->pc,
                                  .registers = now};
    if (restart->is_in_handler && stop == AT_CALL_ENTRY) {
        restart->is_in_handler = !restart->is_leaving_handler && !call->is_the_restarted;
        restart->is_leaving_handler = number == SYS_rt_sigreturn;
    }
    if (restart->is_in_handler || stop == AT_CALL_ENTRY || !fails_without_handler(number))
        return true;
    if (!is_wound_back && ((long)now.regs[0] != -EINTR ||
                           (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, now.pc - SVC_SIZE, 0) != SVC))
        return true;
    if (!signal || !thread_catches(tid, signal)) {
        call->is_interrupted = is_wound_back || recover_first_argument(tid, call);
        return true;
    }
    restart_forgo(restart, tid, call, -EINTR);
    *restart = place_of(call);
    restart->is_in_handler = true;
    call->is_the_restarted = false;
    return true;
}

void restart_forgo(struct restart *restart, pid_t tid, struct stopped_call *call, long result)
{
    *restart = (struct restart){0};
    call->registers.regs[0] = (uint64_t)result;
    set_registers(tid, &call->registers);
}

void restart_call(struct restart *restart, pid_t tid, struct stopped_call *call)
{
    *restart = place_of(call);
    call->registers.pc -= SVC_SIZE;
    set_registers(tid, &call->registers);
}

#endif
