#include "run/session.h"

#include "region/channel.h"
#include "run/probe/probes.h"
#include "support/memory.h"

struct session {
    struct run_options options;
    VEC(char *) environment;
    struct run *run;
    struct channel *channel;
    void (*before_channel)(void *context);
    void *before_channel_context;
    struct probes *probes;
    struct notes probe_notes;
};

static void switch_for_library(void *context, bool open)
{
    run_switch(context, GATE_LIBRARY, open);
}

static bool serve_channel(void *context)
{
    struct session *session = context;
    if (session->before_channel)
        session->before_channel(session->before_channel_context);
    if (channel_serve(session->channel, switch_for_library, session->run))
        run_snapshot(session->run);
    return true;
}

static void follow_gate(void *context, bool open)
{
    struct session *session = context;
    if (session->channel)
        channel_gate_moved(session->channel, open);
    probes_gate_moved(session->probes, open);
}

static void add_channel_to_environment(struct session *session)
{
    struct target_options *target = &session->options.target;
    for (char *const *entry = target->environment; entry && *entry; entry++)
        VEC_PUSH(&session->environment, *entry);
    VEC_PUSH(&session->environment, (char *)channel_environment(session->channel));
    VEC_PUSH(&session->environment, NULL);
    target->environment = session->environment.at;
}

int session_open(struct session **out, const struct run_options *options, struct channel *channel,
                 struct probe_observer *observer, struct tacho_error *error)
{
    struct session *session = NEW(struct session);
    *session = (struct session){.options = *options, .channel = channel};
    if (channel)
        add_channel_to_environment(session);
    int result = run_prepare(&session->run, &session->options, error);
    if (result == 0)
        result = probes_open(&session->probes, session->run, &session->options, observer, error);
    if (result == 0) {
        run_on_switch(session->run, follow_gate, session);
        if (channel)
            run_watch(session->run, channel_fd(channel), serve_channel, session);
    }
    if (result < 0)
        session_free(session);
    else
        *out = session;
    return result;
}

struct run *session_run(struct session *session)
{
    return session->run;
}

void session_before_channel(struct session *session, void (*prepare)(void *context), void *context)
{
    session->before_channel = prepare;
    session->before_channel_context = context;
}

int session_start(struct session *session, struct tacho_error *error)
{
    int result = probes_begin(session->probes, error);
    if (result == 0)
        result = run_start(session->run, error);
    return result < 0 ? result : probes_settle(session->probes, error);
}

static void close_probes(struct session *session)
{
    probes_close(session->probes, &session->probe_notes);
    session->probes = NULL;
}

bool session_wait(struct session *session, uint64_t deadline_ns)
{
    bool ended = run_wait(session->run, deadline_ns);
    if (ended)
        close_probes(session);
    return ended;
}

void session_notes(const struct session *session, struct notes *notes)
{
    notes_add_all(notes, &run_outcome(session->run)->notes);
    notes_add_all(notes, &session->probe_notes);
}

void session_free(struct session *session)
{
    if (!session)
        return;
    close_probes(session);
    run_free(session->run);
    notes_free(&session->probe_notes);
    VEC_FREE(&session->environment);
    free(session);
}
