/* A run, with what moves its gate from inside the program: libtacho's channel, and the probes of
 * --start-at and --stop-at. Open events on session_run() as run/target/run.h describes, but start
 * and wait through the session. */
#pragma once

#include "run/target/run.h"

struct channel;
struct probe_observer;
struct session;

/* The options and the channel must outlast the session. Either pointer after them may be NULL.
 * Call this before starting any thread, and the other calls from the same thread. */
int session_open(struct session **out, const struct run_options *options, struct channel *channel,
                 struct probe_observer *observer, struct tacho_error *error);

struct run *session_run(struct session *session);

/* `prepare` is called whenever libtacho waits for an answer, as it does at its first region. */
void session_before_channel(struct session *session, void (*prepare)(void *context), void *context);

/* Like run_start() and run_wait(). */
int session_start(struct session *session, struct tacho_error *error);
bool session_wait(struct session *session, uint64_t deadline_ns);

/* Once the run has ended: adds the notes of the run and of its probes. */
void session_notes(const struct session *session, struct notes *notes);

void session_free(struct session *session);
