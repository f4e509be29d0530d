#include "run/probe/probes.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "run/probe/probe_report.h"
#include "run/probe/probing.h"
#include "support/memory.h"

struct probes {
    struct probing_task task;
    struct run *run;
    struct deputy deputy;
    int report;      /* a file in memory, so that the deputy never waits to write it */
    bool has_probes; /* without any, a run can do without the tracing if it must */
    bool ready, over;
    struct tacho_error failure;
    struct notes notes;
};

static void obey(void *context, enum deputy_word word)
{
    struct probes *probes = context;
    probes->ready |= word == DEPUTY_READY;
    run_obey_deputy(probes->run, word);
}

static void work(struct deputy *tacho, int report)
{
    const struct probes *probes = tacho->context;
    probing_serve(&probes->task, tacho, report);
}

static void recall(struct probes *probes)
{
    if (probes->over || !probes->deputy.peer)
        return;
    probes->over = true;
    deputy_recall(&probes->deputy);
    if (probe_report_read(probes->report, &probes->failure, &probes->notes, probes->task.observer))
        return;
    const char *fate = deputy_was_killed(&probes->deputy) ? "was killed" : "ran out of memory";
    error_describe(&probes->failure, -ESRCH, "the process that served the probes %s", fate);
    notes_add(&probes->notes, NOTE_INCOMPLETE, "probes-lost",
              "The process that served the probes %s, and what it had seen is lost.", fate);
}

static bool serve(void *context)
{
    struct probes *probes = context;
    if (!deputy_serve(&probes->deputy))
        recall(probes);
    return !probes->over;
}

int probes_open(struct probes **out, struct run *run, const struct run_options *options,
                struct probe_observer *observer, struct tacho_error *error)
{
    *out = NULL;
    bool has_probes =
        observer || options->gate.start_at || options->gate.stop_at || run_probes_prctl(run);
    if (!has_probes && !run_guards_prctl(run) && !options->holds_new_threads)
        return 0;
    if (target_is_cpu_wide(&options->target))
        return fail_with(
            error, -EINVAL,
            "functions are probed in a command, or with -p or -t: not with -a, -C or -G");
    struct probes *probes = *out = NEW(struct probes);
    *probes = (struct probes){.task = {options, observer, run_command_pid(run), run_processes(run),
                                       run_probes_prctl(run), run_guards_prctl(run),
                                       options->holds_new_threads},
                              .has_probes = has_probes,
                              .run = run,
                              .deputy = {.obey = obey, .context = probes},
                              .report = memfd_create("probes", MFD_CLOEXEC)};
    int result =
        probes->report < 0 ? -errno : deputy_start(&probes->deputy, "probes", probes->report, work);
    if (result < 0)
        return fail_system(error, result, "cannot start the process that serves the probes");
    run_admit_tracer(run);
    run_watch(run, probes->deputy.socket, serve, probes);
    return 0;
}

void probes_gate_moved(struct probes *probes, bool open)
{
    if (probes && !probes->over && probes->task.observer)
        deputy_tell(&probes->deputy, open ? DEPUTY_OPEN : DEPUTY_CLOSE);
}

static int give_up(struct probes *probes, struct tacho_error *error)
{
    recall(probes);
    *error = probes->failure;
    return error->code = -ECANCELED;
}

int probes_begin(struct probes *probes, struct tacho_error *error)
{
    if (!probes)
        return 0;
    deputy_tell(&probes->deputy, DEPUTY_BEGIN);
    bool began = probes->ready;
    probes->ready = target_is_attached(&probes->task.options->target) || !probes->has_probes;
    return began || !probes->has_probes ? 0 : give_up(probes, error);
}

int probes_settle(struct probes *probes, struct tacho_error *error)
{
    if (!probes)
        return 0;
    while (!probes->ready && !probes->over && !run_wait(probes->run, clock_now_ns() + NS_PER_MS))
        continue;
    if (probes->ready)
        return 0;
    recall(probes);
    if (!probes->failure.code) /* the command ended before it came to main */
        return 0;
    run_stop(probes->run);
    run_wait(probes->run, RUN_NO_DEADLINE);
    return give_up(probes, error);
}

void probes_close(struct probes *probes, struct notes *notes)
{
    enum { PATIENCE_MS = 2000 }; /* with a thread that is stuck in the kernel */
    if (!probes)
        return;
    recall(probes);
    deputy_dismiss(&probes->deputy, PATIENCE_MS);
    close_fd(&probes->report);
    notes_add_all(notes, &probes->notes);
    notes_free(&probes->notes);
    free(probes);
}
