/* How a program talks to the tool. CHANNEL_VARIABLE holds the name of an abstract datagram socket,
 * which anyone can see, and a key, which only the run knows. Each request carries a socket for the
 * answer, so the program keeps no descriptor between requests, and is let go if the tool dies.
 *
 * The name follows from the tool's process id, so a descendant that has lost the variable, as under
 * sudo or env -i, can ask for the key. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CHANNEL_VARIABLE "TACHO_CHANNEL"

/* From a program that cannot use the socket. A process that does not expect it ignores it. */
#define OUT_OF_REACH_SIGNAL SIGURG

enum { CHANNEL_VERSION = 3, CHANNEL_NAME_LENGTH = 16, CHANNEL_KEY_LENGTH = 32 };

enum request_kind {
    REQUEST_ENABLE,
    REQUEST_DISABLE,
    REQUEST_MEMORY,    /* the answer carries it, if regions are being measured */
    REQUEST_NO_MEMORY, /* the program could not map it */
    REQUEST_KEY,       /* needs none. The answer is the key, with a socket that the tool made */
    REQUEST_SNAPSHOT,
};

/* The same in every version. */
struct channel_request {
    char key[CHANNEL_KEY_LENGTH];
    uint32_t version; /* of region/memory.h */
    uint32_t kind;
};

/* The variable's value, which is this struct as text. */
struct channel_address {
    char name[CHANNEL_NAME_LENGTH];
    char key[CHANNEL_KEY_LENGTH];
};

void channel_name_for(struct channel_address *channel, pid_t tool);

/* Who made the pair of sockets that this is one of. The pid is 0 if there is no telling. */
struct ucred socket_maker(int socket);

socklen_t channel_socket_address(const struct channel_address *channel,
                                 struct sockaddr_un *address);

/* A message with a descriptor, or with -1 for none. Both return a size or a negative errno. */
int message_send(int socket, const void *bytes, size_t size, int fd, int flags);
int message_receive(int socket, void *bytes, size_t size, int *fd, int flags);

/* Waits for the answer, and sets *fd, if not NULL, to the descriptor that it carries or to -1.
 * -ECONNREFUSED means that the tool has gone. */
int request_make(const struct channel_address *channel, enum request_kind kind, int *fd);

/* Fails unless it is that very process which answers, and it is this user's or root's. */
int request_address(pid_t tool, struct channel_address *channel);
