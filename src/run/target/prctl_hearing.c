#include "run/target/prctl_hearing.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "run/target/prctl_filter.h"
#include "run/target/prctl_scan.h"
#include "run/target/threads.h"

static bool may_trace_command(void)
{
    int64_t scope = 0;
    file_read_number(&scope, "/proc/sys/kernel/yama/ptrace_scope");
    return scope < 2 && !thread_tracer(getpid());
}

struct prctl_hearing prctl_hearing_for(const struct run_options *options)
{
    const struct gate_options *gate = &options->gate;
    const struct target_options *target = &options->target;
    struct prctl_hearing hearing = {.mode = target->command ? gate->prctl : PRCTL_OFF,
                                    .filter = -1};
    if (!target->command || (gate->prctl_chosen && gate->prctl != PRCTL_ALL))
        return hearing;
    struct prctl_use use = command_prctl_use(target->command);
    hearing.wants_guard = use.switches && use.has_handlers && !target_is_cpu_wide(target) &&
                          !target_is_attached(target) && may_trace_command();
    if (gate->prctl_chosen)
        return hearing;
    /* If only the program can open the gate, it should be able to from anywhere. */
    bool only_prctl_opens = gate->start_closed && !gate->control && !gate->start_at;
    if (hearing.wants_guard && use.has_timers && !use.bypasses_libc && !target->no_inherit)
        hearing.mode = PRCTL_PROBED;
    else
        hearing.mode = only_prctl_opens || use.switches ? PRCTL_ALL : PRCTL_MAIN;
    return hearing;
}

static void obey_listener(void *run, enum deputy_word word)
{
    run_obey_deputy(run, word);
}

static bool serve_listener(void *listener)
{
    return deputy_serve(listener);
}

static int start_listener(struct prctl_hearing *hearing, struct run *run, struct tacho_error *error)
{
    struct deputy *listener = &hearing->listener;
    *listener = (struct deputy){.obey = obey_listener, .context = run};
    int result = deputy_start(listener, "prctl-listener", hearing->filter, prctl_filter_listen);
    if (result < 0)
        return fail_system(error, result, "cannot start the process that hears prctl calls");
    run_watch(run, listener->socket, serve_listener, listener);
    return 0;
}

int prctl_hearing_start(struct prctl_hearing *hearing, struct run *run, struct target *target,
                        bool is_chosen, struct notes *notes, struct tacho_error *error)
{
    if (hearing->mode == PRCTL_MAIN && !is_chosen && target_is_the_command(target))
        hearing->exec_watch = exec_watch_open(run);
    if (hearing->mode != PRCTL_ALL)
        return 0;
    hearing->filter = child_filter_prctl(&target->child);
    if (hearing->filter >= 0)
        return start_listener(hearing, run, error);

    struct tacho_error cause;
    if (hearing->filter == -EBUSY)
        error_describe(&cause, -EBUSY, "another supervisor already has a seccomp listener here");
    else
        error_describe_system(&cause, hearing->filter, "cannot install a seccomp filter");
    error_remedy(&cause, "Call prctl from the main thread, or tacho_enable() from any.");
    if (is_chosen) {
        *error = cause;
        return cause.code;
    }
    notes_add_error(notes, NOTE_INCOMPLETE, "main-thread-prctl",
                    "Only the main thread's prctl calls count", &cause);
    hearing->mode = PRCTL_MAIN;
    return 0;
}

void prctl_hearing_end(struct prctl_hearing *hearing)
{
    enum { PATIENCE_MS = 1000 }; /* the listener stays for as long as any process has the filter */
    bool is_unused = hearing->filter >= 0 && prctl_filter_is_unused(hearing->filter);
    deputy_dismiss(&hearing->listener, is_unused ? PATIENCE_MS : 0);
    close_fd(&hearing->filter);
    exec_watch_close(hearing->exec_watch);
}
