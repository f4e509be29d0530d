#include "run/target/bystander.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/target/threads.h"
#include "support/memory.h"

enum { STACK_SIZE = 64 * 1024 };

/* It shares tacho's memory, which makes it cheap, so it makes system calls and nothing more. */
__attribute__((no_sanitize_address)) static int stand_by(void *parent)
{
    uint64_t every_signal = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, NULL, sizeof every_signal);
    syscall(SYS_prctl, PR_SET_NAME, "bystander"); /* so that a signal by name passes it by */
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    while (syscall(SYS_getppid) == (long)parent)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return 0;
}

void bystander_start(struct bystander *bystander)
{
    bystander->stack = reallocate(NULL, STACK_SIZE, 1);
    bystander->pid = clone(stand_by, (char *)bystander->stack + STACK_SIZE, CLONE_VM | CLONE_FILES,
                           (void *)(long)getpid());
}

/* The kernel signals a group's newest members first, so it has the signal before tacho does. */
bool bystander_got(const struct bystander *bystander, int signal)
{
    return bystander->pid > 0 && process_has_pending(bystander->pid, signal);
}

void bystander_end(struct bystander *bystander)
{
    if (bystander->pid > 0) {
        kill(bystander->pid, SIGKILL);
        waitpid(bystander->pid, NULL, __WALL);
    }
    free(bystander->stack);
    *bystander = (struct bystander){0};
}
