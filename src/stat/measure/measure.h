/* Counts one run: its events, its regions and its functions. stat and compare are built on this. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "run/target/options.h"
#include "stat/result/result.h"

enum { INTERVALS_OVER = 1 };

struct measure_options {
    const struct run_options *run;
    struct machine *machine;
    const struct event_list *events; /* may be empty */
    const char *const *functions;    /* to count as regions */
    size_t function_count;
    bool per_thread, per_cpu;
    enum part_kind cpu_part; /* with per_cpu: PART_CPU, or the unit whose CPUs are added up */
    bool default_events; /* nobody asked for them, so it is no failure if some are not to be had */
    bool runs_without_events; /* if the machine has none of them; a refusal is still a failure */

    /* Unless 0, `on_interval` gets the counts of each interval, the last of which may be short. It
     * returns 0 to go on, INTERVALS_OVER to end the run, or the negative errno of its output. */
    uint64_t interval_ns;
    int (*on_interval)(void *context, struct result *interval, uint64_t at_ns);

    /* Unless NULL, gets a reading of each event for each CPU, before each interval and result. */
    void (*on_cpu)(void *context, int cpu, const struct tacho_reading *readings);
    void *context;
};

struct measurement {
    struct result result; /* with no metrics yet; the caller frees it */
    bool interrupted;     /* by Ctrl-C or `stop` */
    bool needs_no_prctl;  /* see struct run_outcome */
};

/* Fails, without running the command, if none of the events can be counted. On failure there is
 * nothing to free, and run_failure_status() of run/target/run.h gives the exit status. */
int measure(struct measurement *out, const struct measure_options *options,
            struct tacho_error *error);

/* Runs the command once for each set of events that the counters can hold at once, so that no
 * count is scaled. Times are the first run's. */
int measure_in_passes(struct measurement *out, const struct measure_options *options,
                      struct tacho_error *error);
