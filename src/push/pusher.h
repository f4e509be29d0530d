/* Sends finished windows to a server, from a process of its own. Whatever the server or the network
 * does, the recorder only hands over a descriptor; and only that process keeps the credentials. */
#pragma once

#include "push/labels.h"
#include "push/server.h"
#include "support/notes.h"

struct push_options {
    struct server_options server;
    const char *credentials_file; /* or NULL */
    struct labels labels;
    const char *service; /* or NULL, for each cgroup's own */
    uint64_t spool_size;
    uint64_t wait_ns;   /* at the end */
    bool copies_stacks; /* of every process, into the recording */

    /* Called in that process, when pushing starts to fail and when it works again. */
    void (*tell)(const char *text);
};

struct pusher;

/* Before any thread or command is started. The options must outlast it. Fails with -ENOSYS or
 * -ECHILD for anything but the user's mistakes. */
int pusher_start(struct pusher **out, const struct push_options *options,
                 struct tacho_error *error);

/* Never waits, and the file may be removed at once. False if the process has gone. */
bool pusher_offer(struct pusher *pusher, const char *path);

/* Gives it some time for the rest, and ends it. Counts the windows that the server has
 * taken, and adds a note on any others. False if the process had died, or all were dropped. */
bool pusher_finish(struct pusher *pusher, uint64_t *pushed, struct notes *notes);

void pusher_free(struct pusher *pusher);
