#include "push/pusher.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "push/account.h"
#include "push/credentials.h"
#include "push/spool.h"
#include "support/exit_status.h"
#include "support/numbers.h"

enum { SOCKET_FD = 3 };

struct pusher {
    const struct push_options *options;
    struct push_account *account;
    pid_t pid;
    int socket;

    /* In the pusher's process. */
    enum spool_news last_answer;
};

/* A message of one byte, which carries a descriptor. */
struct envelope {
    struct msghdr message;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *envelope_prepare(struct envelope *envelope)
{
    *envelope = (struct envelope){.message = {.msg_iov = &envelope->vector,
                                              .msg_iovlen = 1,
                                              .msg_control = envelope->control,
                                              .msg_controllen = sizeof envelope->control},
                                  .vector = {&envelope->byte, 1}};
    return CMSG_FIRSTHDR(&envelope->message);
}

/* The pusher's side. */

static void PRINTF(2, 3) tell(const struct pusher *pusher, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    pusher->options->tell(text);
    free(text);
}

/* A service never gets to its summary. Its log hears of the 1st, the 2nd, the 4th and so on. */
static void drop(const struct pusher *pusher, enum window_fate fate, const char *cause)
{
    uint64_t count = ++pusher->account->windows[fate];
    if (!(count & (count - 1)))
        tell(pusher, "dropped a window for %s, %s so far: %s", pusher->options->server.url,
             format_count(account_dropped(pusher->account)).text, cause);
}

static void hear_of_spool(void *context, enum spool_news news, const char *cause)
{
    struct pusher *pusher = context;
    struct push_account *account = pusher->account;
    const char *url = pusher->options->server.url;
    if (news == SPOOL_OVERFLOWED) {
        drop(pusher, WINDOW_OVERFLOWED, "the spool is full");
        return;
    }
    if (cause)
        snprintf(account->last_failure, sizeof account->last_failure, "%s", cause);
    account->windows[WINDOW_PUSHED] += news == SPOOL_PUSHED;
    if (news == SPOOL_REFUSED)
        drop(pusher, WINDOW_REFUSED, cause);
    else if (news == SPOOL_DELAYED && pusher->last_answer != news)
        tell(pusher, "cannot push to %s, and will try again: %s", url, cause);
    else if (news == SPOOL_PUSHED && pusher->last_answer != news)
        tell(pusher, "pushing to %s again, with %s dropped so far", url,
             format_counted(account_dropped(account), "window", "windows").text);
    pusher->last_answer = news;
}

static void spool_window(const struct pusher *pusher, struct spool *spool,
                         struct upload_context *context, int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct uploads uploads = {0};
    struct tacho_error error;
    if (uploads_of_window(&uploads, context, path, &error) < 0)
        drop(pusher, WINDOW_UNREAD, error.message);
    else if (uploads.list.len)
        spool_add(spool, &uploads);
    else
        pusher->account->windows[WINDOW_EMPTY]++;
    uploads_free(&uploads);
}

/* Signals are the recorder's business. Whoever reads its output must see that end with it. */
static void detach(int socket, pid_t recorder, bool keeps_secrets)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "tacho-push");
    prctl(PR_SET_DUMPABLE, !keeps_secrets); /* to a core file, or to the measured program */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != recorder)
        _exit(EXIT_TACHO_FAILED);
    dup2(socket, SOCKET_FD);
    closefrom(SOCKET_FD + 1);
    for (int standard = STDIN_FILENO; standard <= STDOUT_FILENO; standard++) {
        close(standard);
        open("/dev/null", O_RDWR);
    }
}

static _Noreturn void be_the_pusher(struct pusher *pusher, struct server *server)
{
    const struct push_options *options = pusher->options;
    struct spool *spool = spool_new(server, options->spool_size, hear_of_spool, pusher);
    if (!spool)
        _exit(EXIT_TACHO_FAILED);
    struct upload_context context = {.labels = &options->labels, .service = options->service};
    cgroup_paths_scan(&context.cgroups);
    for (struct envelope envelope;;) {
        const struct cmsghdr *control = envelope_prepare(&envelope);
        if (TEMP_FAILURE_RETRY(recvmsg(SOCKET_FD, &envelope.message, MSG_CMSG_CLOEXEC)) <= 0)
            break;
        int fd = -1;
        if (envelope.message.msg_controllen)
            memcpy(&fd, CMSG_DATA(control), sizeof fd);
        spool_window(pusher, spool, &context, fd);
        close_fd(&fd);
        malloc_trim(0); /* most of its life is waiting */
    }
    spool_drain(spool);
    _exit(0);
}

/* The recorder's side. */

static int fork_pusher(struct pusher *pusher, struct server *server, bool keeps_secrets,
                       struct tacho_error *error)
{
    int ends[2];
    pid_t recorder = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_with(error, -ECHILD, "cannot start to push: %s", strerror(errno));
    pusher->pid = fork();
    if (pusher->pid == 0) {
        close(ends[0]);
        detach(ends[1], recorder, keeps_secrets);
        be_the_pusher(pusher, server);
    }
    int cause = errno;
    close(ends[1]);
    pusher->socket = ends[0];
    return pusher->pid < 0 ? fail_with(error, -ECHILD, "cannot start to push: %s", strerror(cause))
                           : 0;
}

int pusher_start(struct pusher **out, const struct push_options *options, struct tacho_error *error)
{
    struct pusher *pusher = *out = NEW(struct pusher);
    *pusher = (struct pusher){.options = options, .socket = -1};
    pusher->account = mmap(NULL, sizeof *pusher->account, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pusher->account == MAP_FAILED)
        out_of_memory();
    char *credentials;
    struct server *server = NULL;
    int result = credentials_take(&credentials, options->credentials_file, error);
    if (result == 0 && credentials && options->copies_stacks) {
        result = fail_with(error, -EINVAL,
                           "--call-graph dwarf would copy the stack of the process that holds the "
                           "credentials into the recording");
        error_remedy(error, "Leave it out: tacho records whole stacks without it.");
    }
    if (result == 0)
        result = server_open(&server, &options->server, credentials, error);
    if (result == 0)
        result = fork_pusher(pusher, server, credentials, error);
    server_close(server);
    credentials_forget(&credentials);
    return result;
}

bool pusher_offer(struct pusher *pusher, const char *path)
{
    struct envelope envelope;
    struct cmsghdr *control = envelope_prepare(&envelope);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(control), &fd, sizeof fd);
    pusher->account->offered++;
    bool is_sent = sendmsg(pusher->socket, &envelope.message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    bool has_gone = !is_sent && (errno == EPIPE || errno == ECONNRESET);
    pusher->account->windows[WINDOW_UNREAD] += !is_sent;
    close_fd(&fd);
    return !has_gone;
}

/* It sends nothing, so its socket is readable only once it has ended. */
static bool ends_within(const struct pusher *pusher, uint64_t ns)
{
    struct timespec patience = timespec_from_ns(ns);
    return TEMP_FAILURE_RETRY(
               ppoll(&(struct pollfd){pusher->socket, POLLIN, 0}, 1, &patience, NULL)) > 0;
}

static void end_process(struct pusher *pusher, uint64_t patience_ns)
{
    if (pusher->pid <= 0)
        return;
    shutdown(pusher->socket, SHUT_WR);
    if (!ends_within(pusher, patience_ns))
        kill(pusher->pid, SIGKILL);
    if (ends_within(pusher, NS_PER_S))
        waitpid(pusher->pid, NULL, 0);
    pusher->pid = 0;
}

bool pusher_finish(struct pusher *pusher, uint64_t *pushed, struct notes *notes)
{
    bool has_died = ends_within(pusher, 0);
    if (has_died)
        snprintf(pusher->account->last_failure, sizeof pusher->account->last_failure,
                 "the process that pushes, tacho-push, has died");
    end_process(pusher, pusher->options->wait_ns);
    account_close(pusher->account, pusher->options->server.url, notes);
    *pushed = pusher->account->windows[WINDOW_PUSHED];
    return !has_died && (*pushed || !account_dropped(pusher->account));
}

void pusher_free(struct pusher *pusher)
{
    if (!pusher)
        return;
    end_process(pusher, 0);
    close_fd(&pusher->socket);
    munmap(pusher->account, sizeof *pusher->account);
    free(pusher);
}
