#include "run/target/deputy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/target/threads.h"

enum { SOCKET_FD = 3, KEPT_FD, LOOK_EVERY_MS = 20 };

/* As when tacho's output is a full pipe. */
#define STUCK_NS (2 * NS_PER_S)

/* Whoever reads tacho's output must see it end with tacho. */
static void keep_only(int socket, int fd)
{
    if (fd == SOCKET_FD)
        fd = dup2(fd, socket == KEPT_FD ? 0 : KEPT_FD);
    dup2(socket, SOCKET_FD);
    dup2(fd, KEPT_FD);
    closefrom(KEPT_FD + 1);
    for (int standard = 0; standard < SOCKET_FD; standard++) {
        close(standard);
        open("/dev/null", O_RDWR);
    }
}

int deputy_start(struct deputy *deputy, const char *name, int fd,
                 void (*work)(struct deputy *tacho, int fd))
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return -errno;
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    pid_t tacho = getpid();
    /* With no exit signal, it is hidden from those who wait for the command's orphans. */
    long pid = syscall(SYS_clone, CLONE_PIDFD, NULL, &deputy->pidfd, 0, 0);
    if (pid == 0) {
        setsid();
        prctl(PR_SET_NAME, name);
        keep_only(ends[1], fd);
        *deputy = (struct deputy){
            .peer = tacho, .socket = SOCKET_FD, .pidfd = -1, .context = deputy->context};
        work(deputy, KEPT_FD);
        _exit(0);
    }
    int result = pid < 0 ? -errno : 0;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(ends[1]);
    if (result < 0) {
        close(ends[0]);
        return result;
    }
    deputy->peer = (pid_t)pid;
    deputy->socket = ends[0];
    return 0;
}

static bool post(const struct deputy *deputy, enum deputy_word word)
{
    return send(deputy->socket, &word, sizeof word, MSG_NOSIGNAL) > 0;
}

bool deputy_serve(struct deputy *deputy)
{
    enum deputy_word word;
    ssize_t got = recv(deputy->socket, &word, sizeof word, 0);
    if (got <= 0) /* ECONNRESET comes ahead of the last words of one that left some unread */
        return got < 0 && (errno == EAGAIN || errno == ECONNRESET);
    if (word == DEPUTY_ANSWER) {
        deputy->out_of_patience &= --deputy->unanswered > 0;
        if (deputy->owes && !deputy->out_of_patience) {
            deputy->owes = false;
            deputy->unanswered += post(deputy, deputy->owed);
        }
        return true;
    }
    if (deputy->obey)
        deputy->obey(deputy->context, word);
    post(deputy, DEPUTY_ANSWER);
    return true;
}

static bool is_tacho(const struct deputy *deputy)
{
    return deputy->pidfd >= 0;
}

/* False if nothing came for a while. */
static bool await(const struct deputy *deputy)
{
    if (poll(&(struct pollfd){deputy->socket, POLLIN, 0}, 1, LOOK_EVERY_MS) > 0)
        return true;
    if (is_tacho(deputy))
        kill(deputy->peer, SIGCONT); /* in case somebody has stopped it */
    return false;
}

void deputy_tell(struct deputy *deputy, enum deputy_word word)
{
    if (deputy->out_of_patience && (word == DEPUTY_ENABLE || word == DEPUTY_DISABLE)) {
        deputy->owes = true;
        deputy->owed = word;
        return;
    }
    if (!post(deputy, word))
        return;
    deputy->unanswered++;
    for (uint64_t start = clock_now_ns(); deputy->unanswered && !deputy->out_of_patience;) {
        if (await(deputy)) {
            if (!deputy_serve(deputy))
                break;
        } else if (!is_tacho(deputy) &&
                   (thread_is_stopped(deputy->peer) || clock_now_ns() - start > STUCK_NS)) {
            deputy->out_of_patience = true;
            deputy->unanswered += post(deputy, DEPUTY_LATE);
        }
    }
}

void deputy_recall(struct deputy *deputy)
{
    shutdown(deputy->socket, SHUT_WR);
    while (!await(deputy) || deputy_serve(deputy))
        continue;
}

bool deputy_was_killed(const struct deputy *deputy)
{
    siginfo_t end = {0};
    waitid(P_PID, (id_t)deputy->peer, &end, WEXITED | WNOWAIT | __WALL);
    return end.si_code != CLD_EXITED;
}

void deputy_dismiss(struct deputy *deputy, int patience_ms)
{
    if (!deputy->peer)
        return;
    close_fd(&deputy->socket);
    if (poll(&(struct pollfd){deputy->pidfd, POLLIN, 0}, 1, patience_ms) > 0)
        waitpid(deputy->peer, NULL, __WALL);
    close_fd(&deputy->pidfd);
    deputy->peer = 0;
}
