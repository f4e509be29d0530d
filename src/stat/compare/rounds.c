#include "stat/compare/rounds.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "event/open.h"
#include "run/target/run.h"
#include "run/target/spawner.h"
#include "stat/measure/usage.h"
#include "support/exit_status.h"
#include "support/memory.h"

enum { ERROR_OUTPUT_SHOWN = 4000 };

struct contest {
    const struct rounds *rounds;
    struct comparison *comparison;
    struct rounds_outcome *outcome;
    int stdio[3];
    struct tacho_error *error;
    struct spawner *spawner;
    bool *needs_no_prctl; /* for each contender, as an earlier run has shown */
    VEC(int) idle_copies;
    off_t input_start; /* where standard input stood, if it is a file */
    uint64_t round;    /* from 0, with the warm-up rounds first */
};

static char *end_of_file(int fd)
{
    off_t start = MAX(lseek(fd, 0, SEEK_END) - ERROR_OUTPUT_SHOWN, 0);
    char bytes[ERROR_OUTPUT_SHOWN];
    ssize_t size = pread(fd, bytes, sizeof bytes, start);
    for (ssize_t i = 0; i < size; i++)
        if (!bytes[i])
            bytes[i] = ' ';
    return size > 0 ? text_format("%s%.*s", start ? "..." : "", (int)size, bytes) : NULL;
}

static int fail_to_run(struct contest *contest)
{
    contest->outcome->exit_status = run_failure_status(contest->error);
    return contest->error->code;
}

/* Returns -EINTR for an interruption. */
static int check_end(struct contest *contest, const char *label, int exit_status, bool interrupted)
{
    if (interrupted) {
        contest->outcome->exit_status =
            exit_status > EXIT_SIGNAL_BASE ? exit_status : EXIT_SIGNAL_BASE + SIGINT;
        return fail_with(contest->error, -EINTR, "interrupted before anything was measured");
    }
    if (exit_status == 0)
        return 0;
    contest->outcome->exit_status = exit_status;
    contest->outcome->error_output = end_of_file(contest->stdio[STDERR_FILENO]);
    const struct rounds *rounds = contest->rounds;
    bool warming = contest->round < rounds->warmups;
    return fail_with(contest->error, -ECANCELED, "in %s %ju of %ju, '%s' failed with status %d",
                     warming ? "warm-up run" : "run",
                     (uintmax_t)(contest->round + 1 - (warming ? 0 : rounds->warmups)),
                     (uintmax_t)(warming ? rounds->warmups : rounds->runs), label, exit_status);
}

/* Only a file can be read anew by each run. */
static void choose_input(struct contest *contest)
{
    struct stat input;
    int waiting = 0;
    if (fstat(STDIN_FILENO, &input) < 0)
        return;
    if (S_ISREG(input.st_mode)) {
        contest->stdio[STDIN_FILENO] = STDIN_FILENO;
        contest->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    } else if (S_ISFIFO(input.st_mode) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting) {
        notes_add(&contest->comparison->notes, NOTE_CAVEAT, "piped-input",
                  "The commands were given no input: a pipe can be read only once. To give each "
                  "run the same, save it and write < FILE.");
    }
}

static void rewind_input(const struct contest *contest)
{
    lseek(contest->stdio[STDIN_FILENO], contest->input_start, SEEK_SET);
}

static struct run_options run_of(const struct contest *contest, const struct shell_words *command)
{
    int errors = contest->stdio[STDERR_FILENO];
    if (ftruncate(errors, 0) == 0) /* so that only the last run's output is kept */
        lseek(errors, 0, SEEK_SET);
    rewind_input(contest);
    return (struct run_options){.target = {.command = command->list.at,
                                           .environment = command->assignments.at,
                                           .stdio = contest->stdio,
                                           .spawner = contest->spawner}};
}

static int prepare(struct contest *contest, const char *line)
{
    struct shell_words command = shell_words_for_shell(line);
    struct run_options options = run_of(contest, &command);
    options.gate = (struct gate_options){.prctl_chosen = true, .prctl = PRCTL_OFF};
    options.target.spawner = NULL; /* whose children expect to be measured */
    struct run *run = NULL;
    int status;
    if (run_prepare(&run, &options, contest->error) < 0 || run_start(run, contest->error) < 0) {
        status = fail_to_run(contest);
    } else {
        run_wait(run, RUN_NO_DEADLINE);
        status =
            check_end(contest, line, run_outcome(run)->exit_status, run_outcome(run)->interrupted);
    }
    run_free(run);
    shell_words_free(&command);
    return status;
}

static int take_turn(struct contest *contest, const struct entrant *entrant, bool counts)
{
    const struct rounds *rounds = contest->rounds;
    int status = entrant->prepare ? prepare(contest, entrant->prepare) : 0;
    if (status < 0)
        return status;
    struct run_options run = run_of(contest, &entrant->command);
    run.gate = rounds->measure.run->gate;
    run.gate.prctl_chosen |= contest->needs_no_prctl[entrant->contender];
    struct measure_options options = rounds->measure;
    options.run = &run;
    struct measurement measured;
    if (measure(&measured, &options, contest->error) < 0)
        return fail_to_run(contest);

    contest->needs_no_prctl[entrant->contender] |= measured.needs_no_prctl;
    bool forgiven = rounds->ignore_failure && !measured.interrupted;
    status = check_end(contest, contest->comparison->contenders.at[entrant->contender].label,
                       forgiven ? 0 : measured.result.exit_status, measured.interrupted);
    if (status == -ECANCELED)
        error_remedy(contest->error, "If that is as it should be, give --ignore-failure.");
    if (status == 0 && counts)
        comparison_add_result(contest->comparison, entrant->contender, &measured.result);
    result_free(&measured.result);
    return status;
}

/* The first opening of a software event or a tracepoint patches the kernel's code, and the last
 * closing patches it back and may wait for every CPU. An idle copy spares each run both. */
static void open_idle_copies(struct contest *contest)
{
    const struct measure_options *options = &contest->rounds->measure;
    VEC_PUSH(&contest->idle_copies, usage_open_fault_counter(&EVENT_SITE_SELF));
    VEC_EACH(event, &options->events->events) {
        if (event->kind != EVENT_SOFTWARE && event->kind != EVENT_TRACEPOINT)
            continue;
        struct encoding copy = event->encodings[0];
        unsigned changes = 0;
        VEC_PUSH(&contest->idle_copies,
                 event_open(options->machine, &copy, &EVENT_SITE_SELF, -1, &changes, NULL));
    }
}

/* Each round starts with another command, as going first can itself cost time. */
static int run_rounds(struct contest *contest)
{
    const struct rounds *rounds = contest->rounds;
    uint64_t count = rounds->entrants.len, all = (rounds->warmups + rounds->runs) * count;
    for (uint64_t turn = 0; turn < all; turn++) {
        uint64_t round = contest->round = turn / count;
        rounds->on_progress(rounds->context, turn, all);
        int status = take_turn(contest, &rounds->entrants.at[(turn + round) % count],
                               round >= rounds->warmups);
        if (status == -EINTR && round > rounds->warmups) {
            notes_add(&contest->comparison->notes, NOTE_INCOMPLETE, "interrupted",
                      "Interrupted after %ju of the %ju rounds.",
                      (uintmax_t)(round - rounds->warmups), (uintmax_t)rounds->runs);
            return 0;
        }
        if (status < 0)
            return status;
    }
    return 0;
}

int rounds_run(const struct rounds *rounds, struct comparison *comparison,
               struct rounds_outcome *outcome, struct tacho_error *error)
{
    *outcome = (struct rounds_outcome){0};
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int errors = nothing < 0 ? -1 : memfd_create("error-output", MFD_CLOEXEC);
    struct contest contest = {rounds,
                              comparison,
                              outcome,
                              {nothing, nothing, errors},
                              error,
                              spawner_new(),
                              .needs_no_prctl = allocate(comparison->contenders.len, sizeof(bool))};
    int status;
    if (errors < 0) {
        status = fail_system(error, -errno, "cannot redirect the commands' output");
        outcome->exit_status = EXIT_TACHO_FAILED;
    } else {
        open_idle_copies(&contest);
        choose_input(&contest);
        status = run_rounds(&contest);
        rewind_input(&contest);
    }
    VEC_EACH(fd, &contest.idle_copies)
        close_fd(fd);
    VEC_FREE(&contest.idle_copies);
    spawner_free(contest.spawner);
    free(contest.needs_no_prctl);
    close_fd(&nothing);
    close_fd(&errors);
    return status;
}
