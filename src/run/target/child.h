/* The measured command. Until its exec it shares tacho's descriptor table and opens leaders on
 * request, which makes them the ones that its prctl calls switch. Members are tacho's, and stay
 * enabled: a group then comes on and goes off as one. */
#pragma once

#include <stdint.h>

#include "event/site.h"
#include "run/target/options.h"
#include "run/target/run.h"

struct child {
    struct event_opener opener; /* first, so that a pointer to it is one to the child */
    const char *name;
    struct spawner *spawner; /* or NULL */
    pid_t pid;
    int pidfd; /* readable once it has ended */
    int socket, its_socket;
    struct child_mailbox *mailbox;
    size_t asked; /* how many of the mailbox's openings are now tacho's */
    bool released, reaped;
};

/* Starts the child, which then waits. */
int child_hold(struct child *child, const struct target_options *options,
               struct tacho_error *error);

/* Has the held child put on the prctl filter. Returns the listener, or a negative errno. */
int child_filter_prctl(struct child *child);

/* Lets tacho's other children trace it, which Yama otherwise allows only to its ancestors. */
void child_admit_tracer(struct child *child);

/* Returns once the command is running, with the time at which it called exec. */
int child_release(struct child *child, uint64_t *exec_ns, struct tacho_error *error);

void child_signal(const struct child *child, int number);

/* Waits for it, and returns its exit status as a shell would. */
int child_reap(struct child *child, struct run_usage *usage);

void child_free(struct child *child);
