#include "run/target/spawner.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "support/memory.h"

/* The kernel lets a command and its environment have 6 MB. */
enum { SHARED_SIZE = 8 << 20 };

/* All of it is in memory that the processes share. */
struct spawner {
    pid_t pid;
    int pidfd, requests, answers;

    int (*body)(void *);
    void *argument;
    pid_t child; /* or a negative errno */
    int child_pidfd;
    bool has_answered;

    size_t used;
    max_align_t room[];
};

static void answer(struct spawner *spawner, pid_t child)
{
    spawner->child = child;
    spawner->has_answered = true;
    eventfd_write(spawner->answers, 1);
}

void spawner_tell_ready(struct spawner *spawner)
{
    answer(spawner, getpid());
}

/* It sleeps in clone() for as long as the child has its memory, and so can lend its stack too. */
static _Noreturn void be_the_spawner(struct spawner *spawner, pid_t parent)
{
    enum { OWN_STACK = 4096 };
    const int flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_PARENT | CLONE_PIDFD;
    char *stack = (char *)__builtin_frame_address(0) - OWN_STACK;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent && eventfd_read(spawner->requests, &(eventfd_t){0}) == 0) {
        spawner->has_answered = false;
        pid_t child = clone(spawner->body, stack, flags, spawner->argument, &spawner->child_pidfd);
        if (!spawner->has_answered)
            answer(spawner, child < 0 ? -errno : child);
    }
    _exit(0);
}

struct spawner *spawner_new(void)
{
    struct spawner *spawner =
        mmap(NULL, SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (spawner == MAP_FAILED)
        out_of_memory();
    madvise(spawner, SHARED_SIZE, MADV_NOHUGEPAGE);
    *spawner = (struct spawner){.pidfd = -1, .requests = -1, .answers = -1};
    return spawner;
}

static int start_process(struct spawner *spawner)
{
    if ((spawner->requests = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (spawner->answers = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return -errno;
    pid_t parent = getpid();
    long pid = syscall(SYS_clone, CLONE_FILES | CLONE_PIDFD, NULL, &spawner->pidfd, 0, 0);
    if (pid == 0)
        be_the_spawner(spawner, parent);
    spawner->pid = (pid_t)MAX(pid, 0);
    return pid < 0 ? -errno : 0;
}

void spawner_free(struct spawner *spawner)
{
    if (spawner->pid) {
        kill(spawner->pid, SIGKILL);
        waitpid(spawner->pid, NULL, __WALL);
    }
    close_fd(&spawner->pidfd);
    close_fd(&spawner->requests);
    close_fd(&spawner->answers);
    munmap(spawner, SHARED_SIZE);
}

static void *allocate_shared(struct spawner *spawner, size_t size)
{
    size_t start = (spawner->used + alignof(uint64_t) - 1) & ~(alignof(uint64_t) - 1);
    spawner->used = start + size;
    if (spawner->used > SHARED_SIZE - sizeof *spawner)
        out_of_memory();
    return (char *)spawner->room + start;
}

char **spawner_copy_words(struct spawner *spawner, char *const *words)
{
    size_t count = 0, bytes = 0;
    while (words[count])
        bytes += strlen(words[count++]) + 1;
    char **copy = allocate_shared(spawner, (count + 1) * sizeof *copy);
    char *text = allocate_shared(spawner, bytes);
    for (size_t i = 0; i < count; i++)
        text = stpcpy(copy[i] = text, words[i]) + 1;
    copy[count] = NULL;
    return copy;
}

void *spawner_begin(struct spawner *spawner, size_t kept)
{
    spawner->used = kept;
    return spawner->room;
}

pid_t spawner_spawn(struct spawner *spawner, int (*body)(void *), void *argument, int *pidfd)
{
    int result = spawner->pid ? 0 : start_process(spawner);
    if (result < 0)
        return result;
    spawner->body = body;
    spawner->argument = argument;
    eventfd_write(spawner->requests, 1);
    struct pollfd waits[] = {{spawner->answers, POLLIN, 0}, {spawner->pidfd, POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1));
    if (eventfd_read(spawner->answers, &(eventfd_t){0}) < 0)
        return -ESRCH;
    if (spawner->child > 0)
        *pidfd = spawner->child_pidfd;
    return spawner->child;
}
