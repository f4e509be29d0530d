#include "run/target/process_state.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

static struct {
    bool saved, has_mask;
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
} original;

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&signals, SIGHUP);
    return signals;
}

sigset_t process_state_taken_signals(void)
{
    sigset_t signals = ending_signals();
    sigaddset(&signals, SNAPSHOT_SIGNAL);
    return signals;
}

void process_state_hold_snapshot_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SNAPSHOT_SIGNAL);
    sigprocmask(SIG_BLOCK, &signals, original.has_mask ? NULL : &original.mask);
    original.has_mask = true;
}

int process_state_take_over(void)
{
    sigset_t taken = process_state_taken_signals();
    if (!original.saved) {
        original.saved = true;
        /* A closed pipe or a file size limit should be an error to report, not a sudden death. */
        sigset_t blocked = taken;
        sigaddset(&blocked, SIGPIPE);
        sigaddset(&blocked, SIGXFSZ);
        sigaddset(&blocked, SIGCHLD); /* for whoever wants it through a signalfd */
        sigaddset(&blocked, SIGURG);  /* from a libtacho that cannot reach the channel */
        process_state_hold_snapshot_signal();
        sigprocmask(SIG_BLOCK, &blocked, NULL);
        /* Were SIGCHLD ignored, the command's exit status would be thrown away. */
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);
        getrlimit(RLIMIT_NOFILE, &original.descriptors);
        rlim_t most = original.descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    }
    int fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

void process_state_restore(void)
{
    setrlimit(RLIMIT_NOFILE, &original.descriptors);
    sigaction(SIGCHLD, &original.on_child, NULL);
    sigprocmask(SIG_SETMASK, &original.mask, NULL);
}

int descriptor_or_reserve(int fd)
{
    enum { RESERVE = 8 };
    if (fd < 0 || (rlim_t)fd + RESERVE < original.descriptors.rlim_max)
        return fd;
    close(fd);
    return -EMFILE;
}

void process_state_allow_ending(void)
{
    sigset_t ending = ending_signals();
    while (sigtimedwait(&ending, NULL, &(struct timespec){0}) > 0)
        continue; /* those were meant for the run */
    pthread_sigmask(SIG_UNBLOCK, &ending, NULL);
}
