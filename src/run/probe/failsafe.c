#include "run/probe/failsafe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "run/target/process_state.h"

/* Whichever end of a pipe is closed first, the other signals its owner. */
int failsafe_arm(struct failsafe *failsafe, pid_t pid)
{
    if (pipe(failsafe->pipe) < 0)
        return -errno;
    if (descriptor_or_reserve(failsafe->pipe[1]) < 0) {
        close(failsafe->pipe[0]);
        return -EMFILE;
    }
    for (int end = 0; end < 2; end++) {
        fcntl(failsafe->pipe[end], F_SETOWN, pid);
        fcntl(failsafe->pipe[end], F_SETSIG, SIGCONT);
        fcntl(failsafe->pipe[end], F_SETFL, O_ASYNC);
    }
    failsafe->armed = true;
    return 0;
}

void failsafe_disarm(struct failsafe *failsafe)
{
    if (!failsafe->armed)
        return;
    fcntl(failsafe->pipe[1], F_SETFL, 0);
    close(failsafe->pipe[0]);
    close(failsafe->pipe[1]);
    failsafe->armed = false;
}
