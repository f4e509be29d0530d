/* Records a run. The caller's thread stays free to serve the gate; two more do the work:
 *
 *     rings -> drain thread -> queue -> worker thread: refiner -> sink
 *
 *     recorder_open()    after run_prepare()
 *     recorder_begin()   after run_start()
 *     recorder_finish()  once the run has ended
 */
#pragma once

#include "base/rank.h"
#include "event/event.h"
#include "event/machine.h"
#include "perfdata/sink.h"
#include "record/options.h"
#include "region/channel.h"
#include "run/target/run.h"

/* All of it must outlast the recorder. */
struct recorder_setup {
    const struct sample_options *options;
    const struct event_list *events;
    struct machine *machine;
    struct run *run;
    const struct target_options *target;
    struct channel *channel; /* or NULL */
    struct record_sink *sink;
    const struct rank *rank;
    char *const *command_line; /* tacho's own */
};

struct recording_summary {
    uint64_t samples, lost, bytes;
    uint64_t stacks, whole_stacks, inferred_stacks; /* that tacho unwound; the rest are cut */
    bool is_in_vain;                                /* no function of --function exists */
    struct notes notes;
};

struct recorder;

int recorder_open(struct recorder **out, const struct recorder_setup *setup,
                  struct tacho_error *error);

/* Only now does the recording replace the previous one. A write that fails later stops the run. */
void recorder_begin(struct recorder *recorder);

/* `summary` comes with the run's own notes. On failure, only its notes and bytes are known. */
int recorder_finish(struct recorder *recorder, struct recording_summary *summary,
                    struct tacho_error *error);

void recorder_free(struct recorder *recorder);
