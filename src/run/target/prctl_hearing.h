/* How a run hears the program's prctl calls, or finds out afterwards that it may have missed some.
 */
#pragma once

#include "run/target/exec_watch.h"
#include "run/target/run.h"
#include "run/target/target.h"

struct prctl_hearing {
    enum prctl_mode mode;
    bool wants_guard; /* a signal could end a call that waits in the filter, with EINTR */
    int filter;
    struct deputy listener;
    struct exec_watch *exec_watch;
};

/* Chooses the mode, by what the command's programs can do. */
struct prctl_hearing prctl_hearing_for(const struct run_options *options);

/* While the command is held. A mode that the user did not choose may fall back, with a note. */
int prctl_hearing_start(struct prctl_hearing *hearing, struct run *run, struct target *target,
                        bool is_chosen, struct notes *notes, struct tacho_error *error);

void prctl_hearing_end(struct prctl_hearing *hearing);
