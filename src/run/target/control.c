#include "run/target/control.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

struct control_end {
    int fd;
    char *made_path; /* of a FIFO that was missing */
};

struct control {
    struct control_end words, answers;
    char line[64];
    size_t length;
    bool stopped;
};

static int open_fifo(struct control_end *end, const char *path, struct tacho_error *error)
{
    if (mkfifo(path, 0600) == 0)
        end->made_path = text_copy(path);
    else if (errno != EEXIST)
        return fail_system(error, -errno, "cannot make the FIFO %s", path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode)) {
        error_describe(error, -EINVAL, "%s is not a FIFO", path);
        error_remedy(error, "Remove it, and tacho makes one.");
        return -EINVAL;
    }
    /* Both ways, so that writers may come and go without it ever reading as ended. */
    end->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    return end->fd < 0 ? fail_system(error, -errno, "cannot open %s", path) : 0;
}

/* The command still inherits the original: that is how programs switch themselves under perf. */
static int borrow_fd(struct control_end *end, const char *text, struct tacho_error *error)
{
    uint64_t fd;
    if (!text_to_u64(text, &fd) || fd > INT_MAX)
        return fail_with(error, -EINVAL, "--control: '%s' is not a descriptor", text);
    /* One that closes on exec is tacho's own, and was not passed to it. */
    end->fd = fcntl((int)fd, F_GETFD) == 0 ? fcntl((int)fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (end->fd < 0)
        return fail_with(error, -EBADF, "--control: descriptor %s is not open", text);
    return 0;
}

/* A socket or a terminal can carry both ways, but a pipe would give tacho its own answers. */
static bool answers_come_back(const struct control *control)
{
    struct stat words, answers;
    return fstat(control->words.fd, &words) == 0 && fstat(control->answers.fd, &answers) == 0 &&
           S_ISFIFO(words.st_mode) && words.st_dev == answers.st_dev &&
           words.st_ino == answers.st_ino;
}

int control_open(struct control **out, const char *spec, struct tacho_error *error)
{
    struct control *control = NEW(struct control);
    control->words.fd = control->answers.fd = -1;
    __auto_type open_end = text_starts_with(spec, "fifo:") ? open_fifo : borrow_fd;
    char *names = text_copy(strchr(spec, ':') + 1), *rest = names;
    int result = open_end(&control->words, strsep(&rest, ","), error);
    if (result == 0 && rest)
        result = open_end(&control->answers, rest, error);
    free(names);
    if (result == 0 && answers_come_back(control))
        result = fail_with(error, -EINVAL, "--control needs two pipes: CTL and ACK are the same");
    if (result < 0)
        control_close(control);
    else
        *out = control;
    return result;
}

/* A FIFO forgets its contents once nobody has it open, and with them the answer to `stop`. */
static void let_answers_be_read(const struct control *control)
{
    enum { PATIENCE_MS = 250 };
    int unread;
    for (int ms = 0; ms < PATIENCE_MS; ms++) {
        if (ioctl(control->answers.fd, FIONREAD, &unread) < 0 || unread <= 1)
            return;
        poll(NULL, 0, 1);
    }
}

static void close_end(struct control_end *end)
{
    close_fd(&end->fd);
    if (end->made_path)
        unlink(end->made_path);
    free(end->made_path);
}

void control_close(struct control *control)
{
    if (!control)
        return;
    if (control->stopped)
        let_answers_be_read(control);
    close_end(&control->words);
    close_end(&control->answers);
    free(control);
}

int control_fd(const struct control *control)
{
    return control->words.fd;
}

static enum control_word word_of(const char *text)
{
    static const char *const words[] = {"enable", "disable", "ping", "stop", "snapshot"};
    enum control_word word = CONTROL_ENABLE;
    while (word < CONTROL_UNKNOWN && strcasecmp(text, words[word]) != 0)
        word++;
    return word;
}

/* Five bytes, as from perf: its clients read the NUL too. Nobody may be reading at all. */
void control_answer(const struct control *control, enum control_reply reply)
{
    struct pollfd room = {control->answers.fd, POLLOUT, 0};
    if (reply != CONTROL_LATER && poll(&room, 1, 0) == 1)
        write_fully(room.fd, reply == CONTROL_NAK ? "nak\n" : "ack\n", sizeof "ack\n");
}

static void end_line(struct control *control, control_handler *obey, void *context)
{
    const char *text = text_trim(control->line);
    if (*text) {
        enum control_word word = word_of(text);
        control_answer(control, obey(context, word, text));
        control->stopped |= word == CONTROL_STOP;
    }
    control->line[control->length = 0] = '\0';
}

bool control_serve(struct control *control, control_handler *obey, void *context)
{
    char input[PIPE_BUF];
    ssize_t size = read(control->words.fd, input, sizeof input);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR;
    for (ssize_t i = 0; i < size; i++) {
        if (input[i] == '\n' || input[i] == '\0') {
            end_line(control, obey, context);
        } else if (control->length + 1 < sizeof control->line) {
            control->line[control->length++] = input[i];
            control->line[control->length] = '\0';
        }
    }
    if (word_of(control->line) != CONTROL_UNKNOWN) /* a word may come with no line end */
        end_line(control, obey, context);
    return size > 0;
}
