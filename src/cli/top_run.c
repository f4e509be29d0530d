#include "cli/top_run.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/profile/ranking_table.h"
#include "perfdata/writer.h"
#include "record/options.h"
#include "record/priority.h"
#include "support/numbers.h"

int top_run_save(struct top_run *top, char **summary, struct tacho_error *error)
{
    struct destination destination;
    struct bytes records = {0};
    struct notes notes = {0};
    if (!top->paused_records.len)
        recent_copy(top->live.recent, &records);
    int result = destination_find(&destination, top->save_path, error);
    if (result == 0) {
        struct record_sink *writer = writer_new(&destination, DEFAULT_COMPRESSION_LEVEL);
        result = recent_write(top->live.recent, records.len ? &records : &top->paused_records,
                              writer, &notes);
        *error = writer->error;
        if (result == 0) {
            destination_settle(&destination, RECORDING_GOOD);
            *summary = text_format("the recent samples (%s) to %s.",
                                   format_bytes((double)writer->size).text, destination.name);
        }
        writer->free(writer);
    }
    destination_close(&destination);
    notes_free(&notes);
    VEC_FREE(&records);
    return result;
}

/* For the browser. */

static void update(struct browser_run *hooks)
{
    struct top_run *top = (struct top_run *)hooks;
    VEC_FREE(&top->paused_records);
    live_profile_update(&top->live);
}

static void pause_updates(struct browser_run *hooks)
{
    struct top_run *top = (struct top_run *)hooks;
    recent_copy(top->live.recent, &top->paused_records);
    live_profile_rest(&top->live);
}

static void forget(struct browser_run *hooks)
{
    live_profile_forget(&((struct top_run *)hooks)->live);
}

static char *save(struct browser_run *hooks)
{
    struct tacho_error error;
    char *summary = NULL;
    char *message = top_run_save((struct top_run *)hooks, &summary, &error) < 0
                        ? text_format("Not saved: %s.", error.message)
                        : text_format("Wrote %s", summary);
    free(summary);
    return message;
}

static char *describe_end(struct browser_run *hooks)
{
    const struct top_run *top = (struct top_run *)hooks;
    if (top->must_leave)
        return NULL;
    const struct run_outcome *outcome = run_outcome(top->run);
    return outcome->exit_status && !outcome->cut_short
               ? text_format("ended with status %d", outcome->exit_status)
               : text_copy("ended");
}

/* Without it. */

static void print_table(struct top_run *top, bool is_first)
{
    struct terminal out = terminal_of(stdout);
    struct view_options options = top->view.options;
    const struct profile *profile = &top->live.profile;
    struct ranking ranking;
    ranking_start(&ranking, profile, &top->view.keys);
    VEC_EACH(tally, &profile->tallies)
        ranking_add(&ranking, tally, profile->stacks.at[tally->stack]);
    ranking_finish(&ranking, top->view.by_total);
    fputs(is_first ? "" : "\n", stdout);
    ranking_print(&ranking, PROFILE_NONE, &options, &out);
    ranking_free(&ranking);
    if (fflush(stdout) != 0)
        top->output_error = -errno;
}

static void print_tables(struct top_run *top)
{
    struct timespec interval = timespec_from_ns(top->hooks.interval_ns);
    for (size_t printed = 0; !top->live.has_ended && !top->output_error;) {
        bool has_ended =
            ppoll(&(struct pollfd){top->hooks.ended_fd, POLLIN, 0}, 1, &interval, NULL) > 0;
        live_profile_update(&top->live);
        if (top->live.profile.tallies.len)
            print_table(top, !printed++);
        if (has_ended)
            return;
    }
}

/* The thread. */

static void *show_run(void *context)
{
    struct top_run *top = context;
    priority_make_heavy(); /* it is wanted most on a machine that is overloaded */
    TEMP_FAILURE_RETRY(sem_wait(&top->go));
    if (top->has_begun && top->screen)
        browse(top->screen, &top->view);
    else if (top->has_begun)
        print_tables(top);
    screen_close(top->screen);
    top->screen = NULL;
    if (top->output_error)
        run_output_failed(top->run, top->output_error);
    else
        run_stop(top->run);
    return NULL;
}

/* A command may take long over a signal, and the terminal is not kept meanwhile. */
static void leave_on_signal(void *context, bool open UNUSED)
{
    struct top_run *top = context;
    if (run_outcome(top->run)->signalled) {
        top->must_leave = true;
        eventfd_write(top->hooks.ended_fd, 1);
    }
}

int top_run_start(struct top_run *top, struct tacho_error *error)
{
    top->hooks = (struct browser_run){top->hooks.interval_ns,
                                      eventfd(0, EFD_CLOEXEC),
                                      update,
                                      pause_updates,
                                      forget,
                                      save,
                                      describe_end};
    top->view.profile = &top->live.profile;
    top->view.run = &top->hooks;
    if (top->screen)
        run_on_switch(top->run, leave_on_signal, top);
    sem_init(&top->go, 0, 0);
    int code = top->hooks.ended_fd < 0 ? errno : pthread_create(&top->thread, NULL, show_run, top);
    if (code)
        return fail_system(error, -code, "cannot start a thread to show the profile");
    pthread_setname_np(top->thread, "tacho-top");
    top->thread_runs = true;
    return 0;
}

void top_run_begin(struct top_run *top)
{
    top->has_begun = true;
    sem_post(&top->go);
}

void top_run_end(struct top_run *top)
{
    if (top->thread_runs) {
        eventfd_write(top->hooks.ended_fd, 1);
        sem_post(&top->go);
        pthread_join(top->thread, NULL);
        close(top->hooks.ended_fd);
    }
    top->thread_runs = false;
    screen_close(top->screen);
    top->screen = NULL;
}

void top_run_free(struct top_run *top)
{
    live_profile_free(&top->live);
    VEC_FREE(&top->paused_records);
}
