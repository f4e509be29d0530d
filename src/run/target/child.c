#include "run/target/child.h"

#include <limits.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "run/target/prctl_filter.h"
#include "run/target/process_state.h"
#include "run/target/spawner.h"
#include "run/target/threads.h"
#include "support/exit_status.h"
#include "support/memory.h"

enum child_request { OPEN_EVENT, FILTER_PRCTL, ADMIT_TRACER, EXEC };

enum { OPENINGS_KEPT = 16 };

struct opening {
    struct perf_event_attr attr;
    struct event_site site;
    int result;
};

/* Shared memory. The socket carries only the request and its result. */
struct child_mailbox {
    struct spawner *spawner;
    pid_t parent;
    int socket;
    char **command, **environment;
    bool redirects;
    int stdio[3];

    struct opening asked;
    /* Written at the last moment before exec, when a message would disturb the measurement. */
    struct rusage usage_at_exec;
    uint64_t exec_ns;
    int exec_errno;

    /* What the spawner's last child was asked for. The next opens the same unasked, as waking
     * it costs more than the opening does. */
    struct opening openings[OPENINGS_KEPT];
    size_t expected;
};

/* The child's side. tacho may have threads by now, so it makes system calls and nothing more. */

static void answer(const struct child_mailbox *mailbox, int result)
{
    send(mailbox->socket, &result, sizeof result, MSG_NOSIGNAL);
}

static void serve_until_exec(struct child_mailbox *mailbox)
{
    for (enum child_request request;;) {
        if (TEMP_FAILURE_RETRY(recv(mailbox->socket, &request, sizeof request, 0)) <= 0)
            _exit(EXIT_TACHO_FAILED);
        if (request == EXEC)
            return;
        answer(mailbox, request == FILTER_PRCTL ? prctl_filter_install()
                        : request == ADMIT_TRACER
                            ? prctl(PR_SET_PTRACER, getppid())
                            : event_site_syscall(&mailbox->asked.site, &mailbox->asked.attr, -1));
    }
}

static void open_expected(struct child_mailbox *mailbox)
{
    pid_t self = getpid();
    for (size_t i = 0; i < mailbox->expected; i++) {
        struct opening *opening = &mailbox->openings[i];
        opening->site.tid = self;
        opening->result = event_site_syscall(&opening->site, &opening->attr, -1);
    }
}

/* Containers often forbid unshare, even this harmless kind, yet allow close_range. */
static int stop_sharing_descriptors(void)
{
    bool done = unshare(CLONE_FILES) == 0 ||
                syscall(SYS_close_range, INT_MAX, INT_MAX, CLOSE_RANGE_UNSHARE) == 0;
    return done ? 0 : -errno;
}

static _Noreturn int be_the_child(void *shared)
{
    struct child_mailbox *mailbox = shared;
    /* The socket cannot tell of tacho's death while the two share its descriptor. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != mailbox->parent)
        _exit(EXIT_TACHO_FAILED);
    if (mailbox->spawner) {
        open_expected(mailbox);
        spawner_tell_ready(mailbox->spawner);
    }
    serve_until_exec(mailbox);
    int result = stop_sharing_descriptors();
    answer(mailbox, result);
    if (result < 0)
        _exit(EXIT_TACHO_FAILED);
    prctl(PR_SET_PDEATHSIG, 0);

    for (int fd = 0; mailbox->redirects && fd < 3; fd++)
        dup2(mailbox->stdio[fd], fd);
    process_state_restore();
    getrusage(RUSAGE_SELF, &mailbox->usage_at_exec);
    mailbox->exec_ns = clock_now_ns();
    environ = mailbox->environment; /* whose PATH is the one to search */
    execvp(mailbox->command[0], mailbox->command);
    mailbox->exec_errno = errno;
    _exit(EXIT_CANNOT_RUN);
}

/* tacho's side. */

static int ask(const struct child *child, enum child_request request)
{
    struct pollfd waits[] = {{child->socket, POLLIN, 0}, {child->pidfd, POLLIN, 0}};
    int result;
    if (send(child->socket, &request, sizeof request, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) < 0 ||
        recv(child->socket, &result, sizeof result, MSG_DONTWAIT) != sizeof result)
        return -ESRCH;
    return result;
}

/* Closes what was opened ahead, from the first event that tacho has not asked for. */
static void drop_unwanted(struct child *child)
{
    struct child_mailbox *mailbox = child->mailbox;
    while (mailbox->expected > child->asked)
        close_fd(&mailbox->openings[--mailbox->expected].result);
}

static bool is_same_opening(const struct opening *a, const struct opening *b)
{
    return memcmp(&a->attr, &b->attr, sizeof a->attr) == 0 && a->site.tid == b->site.tid &&
           a->site.cpu == b->site.cpu && a->site.cgroup_fd == b->site.cgroup_fd;
}

static int open_in_child(struct event_opener *opener, struct perf_event_attr *attr,
                         const struct event_site *site, int group_fd)
{
    struct child *child = (struct child *)opener;
    struct child_mailbox *mailbox = child->mailbox;
    if (child->released || group_fd >= 0)
        return event_site_syscall(site, attr, group_fd);
    mailbox->asked = (struct opening){*attr, *site, -ESRCH};
    if (child->asked < mailbox->expected &&
        is_same_opening(&mailbox->asked, &mailbox->openings[child->asked]))
        return mailbox->openings[child->asked++].result;
    drop_unwanted(child);
    if (child->spawner && child->asked < OPENINGS_KEPT && site->tid == child->pid)
        mailbox->openings[child->asked++] = mailbox->asked;
    mailbox->expected = child->asked;
    int fd = ask(child, OPEN_EVENT);
    *attr = mailbox->asked.attr; /* the kernel corrects its size */
    return fd;
}

static bool is_overridden(const char *entry, char *const *additions)
{
    size_t name_length = strcspn(entry, "=");
    for (; additions && *additions; additions++)
        if (strncmp(entry, *additions, name_length + 1) == 0)
            return true;
    return false;
}

static char **environment_with(char *const *additions)
{
    VEC(char *) entries = {0};
    for (char **entry = environ; *entry; entry++)
        if (!is_overridden(*entry, additions))
            VEC_PUSH(&entries, *entry);
    for (; additions && *additions; additions++)
        VEC_PUSH(&entries, *additions);
    VEC_PUSH(&entries, NULL);
    return entries.at;
}

static void write_orders(const struct child *child, const struct target_options *options,
                         char **environment)
{
    struct child_mailbox *mailbox = child->mailbox;
    memset(mailbox, 0, offsetof(struct child_mailbox, openings));
    for (size_t i = 0; i < mailbox->expected; i++)
        mailbox->openings[i].result = -ESRCH;
    mailbox->spawner = child->spawner;
    mailbox->parent = getpid();
    mailbox->socket = child->its_socket;
    mailbox->command = options->command;
    mailbox->environment = environment;
    mailbox->redirects = options->stdio;
    if (options->stdio)
        memcpy(mailbox->stdio, options->stdio, sizeof mailbox->stdio);
}

static pid_t fork_child(struct child *child)
{
    long pid = syscall(SYS_clone, CLONE_FILES | CLONE_PIDFD | SIGCHLD, NULL, &child->pidfd, 0, 0);
    if (pid == 0)
        be_the_child(child->mailbox);
    return pid < 0 ? -errno : (pid_t)pid;
}

static pid_t spawn_child(struct child *child)
{
    struct child_mailbox *mailbox = child->mailbox;
    mailbox->command = spawner_copy_words(child->spawner, mailbox->command);
    mailbox->environment = spawner_copy_words(child->spawner, mailbox->environment);
    return spawner_spawn(child->spawner, be_the_child, mailbox, &child->pidfd);
}

int child_hold(struct child *child, const struct target_options *options, struct tacho_error *error)
{
    *child = (struct child){.opener = {open_in_child},
                            .name = options->command[0],
                            .spawner = options->spawner,
                            .pidfd = -1,
                            .socket = -1,
                            .its_socket = -1};
    child->mailbox = child->spawner ? spawner_begin(child->spawner, sizeof *child->mailbox)
                                    : mmap(NULL, sizeof *child->mailbox, PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (child->mailbox == MAP_FAILED)
        out_of_memory();
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return fail_system(error, -errno, "cannot start %s", child->name);
    child->socket = sockets[0];
    child->its_socket = sockets[1];

    char **environment = environment_with(options->environment);
    write_orders(child, options, environment);
    pid_t pid = child->spawner ? spawn_child(child) : fork_child(child);
    free(environment);
    child->pid = MAX(pid, 0);
    return pid < 0 ? fail_system(error, pid, "cannot start %s", child->name) : 0;
}

int child_filter_prctl(struct child *child)
{
    return ask(child, FILTER_PRCTL);
}

void child_admit_tracer(struct child *child)
{
    ask(child, ADMIT_TRACER);
}

/* exec closes the child's end of the socket. A signal may stop it first, and then it is up to
 * the caller to let it go on. */
static void wait_for_exec(const struct child *child)
{
    enum { LOOK_EVERY_MS = 50 };
    siginfo_t stopped = {0};
    while (!stopped.si_pid &&
           poll(&(struct pollfd){child->socket, POLLIN, 0}, 1, LOOK_EVERY_MS) <= 0)
        waitid(P_PID, (id_t)child->pid, &stopped, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
}

static bool is_on_the_path(const char *name)
{
    char *folders = text_copy(getenv("PATH") ?: ""), path[PATH_MAX];
    bool found = false;
    for (char *rest = folders; rest && !found;) {
        snprintf(path, sizeof path, "%s/%s", strsep(&rest, ":"), name);
        found = access(path, F_OK) == 0;
    }
    free(folders);
    return found;
}

int child_release(struct child *child, uint64_t *exec_ns, struct tacho_error *error)
{
    drop_unwanted(child);
    int result = ask(child, EXEC);
    if (result < 0)
        return fail_system(error, result, "cannot start %s", child->name);
    child->released = true;
    close_fd(&child->its_socket);
    wait_for_exec(child);

    int cause = child->mailbox->exec_errno;
    *exec_ns = child->mailbox->exec_ns ? child->mailbox->exec_ns : clock_now_ns();
    if (!cause)
        return 0;
    if (cause == EACCES && !strchr(child->name, '/') && !is_on_the_path(child->name))
        cause = ENOENT; /* it was a folder of PATH that was closed to this user */
    int code = cause == ENOENT ? -ENOENT : -ENOEXEC;
    error_describe(error, code, "cannot run %s: %s", child->name, strerror(cause));
    if (cause == ENOENT && access(child->name, X_OK) == 0)
        error_remedy(error,
                     strchr(child->name, '/')
                         ? "The interpreter or loader that %s names is missing."
                         : "To run the file in this folder, write ./%s.",
                     child->name);
    return code;
}

void child_signal(const struct child *child, int number)
{
    if (!child->pid || child->reaped)
        return;
    kill(child->pid, number);
    if (thread_is_stopped(child->pid)) /* it would never get to it */
        kill(child->pid, SIGCONT);
}

static uint64_t time_since(struct timeval end, struct timeval start)
{
    int64_t us = (end.tv_sec - start.tv_sec) * 1000000 + end.tv_usec - start.tv_usec;
    return (uint64_t)MAX(us, 0) * NS_PER_US;
}

int child_reap(struct child *child, struct run_usage *usage)
{
    int status = 0;
    struct rusage end = {0}, start = child->mailbox->usage_at_exec;
    TEMP_FAILURE_RETRY(wait4(child->pid, &status, __WALL, &end));
    child->reaped = true;
    *usage = (struct run_usage){
        .user_ns = time_since(end.ru_utime, start.ru_utime),
        .system_ns = time_since(end.ru_stime, start.ru_stime),
        .peak_bytes = (uint64_t)end.ru_maxrss * 1024,
        .context_switches =
            (uint64_t)(end.ru_nvcsw + end.ru_nivcsw - start.ru_nvcsw - start.ru_nivcsw),
        .minor_faults = (uint64_t)(end.ru_minflt - start.ru_minflt),
    };
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_free(struct child *child)
{
    if (!child->mailbox)
        return;
    bool never_ran = !child->released || child->mailbox->exec_errno;
    if (child->pid && !child->reaped && never_ran) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, __WALL);
    }
    if (child->pid)
        drop_unwanted(child);
    close_fd(&child->pidfd);
    close_fd(&child->socket);
    close_fd(&child->its_socket);
    if (!child->spawner)
        munmap(child->mailbox, sizeof *child->mailbox);
    *child = (struct child){0};
}
