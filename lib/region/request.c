#include "region/request.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

void channel_name_for(struct channel_address *channel, pid_t tool)
{
    char name[CHANNEL_NAME_LENGTH + 1];
    snprintf(name, sizeof name, "%0*d", CHANNEL_NAME_LENGTH, tool);
    memcpy(channel->name, name, sizeof channel->name);
}

struct ucred socket_maker(int socket)
{
    struct ucred maker = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker});
    return maker;
}

socklen_t channel_socket_address(const struct channel_address *channel, struct sockaddr_un *address)
{
    static const char prefix[] = {'\0', 't', 'a', 'c', 'h', 'o', '-'};
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, prefix, sizeof prefix);
    memcpy(address->sun_path + sizeof prefix, channel->name, sizeof channel->name);
    return offsetof(struct sockaddr_un, sun_path) + sizeof prefix + sizeof channel->name;
}

struct descriptor_room {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

/* Its length leaves room for exactly one descriptor: the kernel drops any more. */
static struct msghdr message_over(struct iovec *payload, struct descriptor_room *room)
{
    return (struct msghdr){.msg_iov = payload,
                           .msg_iovlen = 1,
                           .msg_control = room,
                           .msg_controllen = room ? CMSG_LEN(sizeof(int)) : 0};
}

int message_send(int socket, const void *bytes, size_t size, int fd, int flags)
{
    struct descriptor_room room = {0};
    struct iovec payload = {(void *)bytes, size};
    struct msghdr message = message_over(&payload, fd >= 0 ? &room : NULL);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights) {
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
    return sent < 0 ? -errno : (int)sent;
}

int message_receive(int socket, void *bytes, size_t size, int *fd, int flags)
{
    struct descriptor_room room;
    struct iovec payload = {bytes, size};
    struct msghdr message = message_over(&payload, &room);
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    *fd = -1;
    if (got < 0)
        return -errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return (int)got;
}

/* Anyone may have taken a name that is known beforehand, and need never answer. */
static void limit_patience(int socket, enum request_kind kind, int option)
{
    struct timeval patience = {.tv_sec = 10};
    if (kind == REQUEST_KEY)
        setsockopt(socket, SOL_SOCKET, option, &patience, sizeof patience);
}

static int send_request(const struct channel_address *channel, enum request_kind kind, int reply_to)
{
    struct channel_request request = {.version = CHANNEL_VERSION, .kind = kind};
    memcpy(request.key, channel->key, sizeof request.key);
    struct sockaddr_un address;
    socklen_t length = channel_socket_address(channel, &address);
    int tool = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (tool < 0)
        return -errno;
    limit_patience(tool, kind, SO_SNDTIMEO);
    int result = connect(tool, (struct sockaddr *)&address, length) < 0
                     ? -errno
                     : message_send(tool, &request, sizeof request, reply_to, 0);
    close(tool);
    return result;
}

static int exchange(const struct channel_address *channel, enum request_kind kind, int *fd,
                    char answer[CHANNEL_KEY_LENGTH])
{
    int ends[2], carried = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int result = send_request(channel, kind, ends[1]);
    close(ends[1]);
    limit_patience(ends[0], kind, SO_RCVTIMEO);
    if (result >= 0)
        result = message_receive(ends[0], answer, CHANNEL_KEY_LENGTH, &carried, 0);
    close(ends[0]);
    if (fd)
        *fd = carried;
    else
        close_fd(&carried);
    return result > 0 ? 0 : result == 0 ? -ECONNREFUSED : result;
}

int request_make(const struct channel_address *channel, enum request_kind kind, int *fd)
{
    char answer[CHANNEL_KEY_LENGTH];
    return exchange(channel, kind, fd, answer);
}

int request_address(pid_t tool, struct channel_address *channel)
{
    int proof = -1;
    channel_name_for(channel, tool);
    int result = exchange(channel, REQUEST_KEY, &proof, channel->key);
    struct ucred maker = socket_maker(proof);
    close_fd(&proof);
    bool trusted = maker.pid == tool && (maker.uid == geteuid() || maker.uid == 0);
    return result < 0 || trusted ? result : -EPERM;
}
