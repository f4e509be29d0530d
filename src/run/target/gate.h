/* The gate is one switch with many hands on it: the delay, --control, prctl, libtacho and function
 * probes. The last to move it wins. */
#pragma once

#include <stdint.h>

#include <stdatomic.h>

#include "base/vec.h"
#include "run/target/options.h"
#include "run/target/run.h"

struct fd_list {
    VEC(int) fds;
};

struct gate {
    const struct gate_options *options;
    struct fd_list leaders;
    struct fd_list on_cpus; /* those of them that no exec can enable */
    atomic_bool open;       /* other threads look, through run_sites() */
    bool ever_open, ever_closed;
    unsigned sources; /* a bit for each gate_source that has moved it */
    uint64_t opened_at_ns, open_ns;
    struct gate_position last_position; /* gate_end() leaves it alone */
    uint64_t switching_ns; /* spent between the first and the last event of each switch */
    size_t edges_passed;   /* of the delay's windows: two each */
    /* Events that count nothing, for their enabled times. `witnesses` follow the gate, whoever
     * moves it. The program's own prctl calls go to the kernel directly, and show in the other two:
     * `controls` follow only what tacho does, and nothing but such a call enables `tripwires`. */
    struct fd_list witnesses, controls, tripwires;
};

struct gate gate_with(const struct gate_options *options);

void gate_add_witness(struct gate *gate, const struct run_site *site);

/* Sets every event to the gate's first position, unless their exec will. */
void gate_begin(struct gate *gate, bool exec_enables);
void gate_switch(struct gate *gate, enum gate_source source, bool open);
void gate_end(struct gate *gate);

/* For how long it has been open, as far as tacho knows. */
uint64_t gate_open_ns(const struct gate *gate, uint64_t now_ns);

/* Whether the program has moved it so far, with a prctl call that went straight to the kernel. */
bool gate_moved_unseen(const struct gate *gate);

/* The time since exec of the delay's next switch, or UINT64_MAX. */
uint64_t gate_delay_next(const struct gate *gate);

/* Takes that switch off the schedule if its time has come. */
bool gate_delay_is_due(struct gate *gate, uint64_t since_exec_ns, bool *open);

uint64_t gate_cpu_ns(const struct gate *gate); /* that its tasks have used while it was open */

/* Fills in what the outcome says about the gate. Needs its elapsed time. */
void gate_describe(const struct gate *gate, bool on_tasks, struct run_outcome *outcome);

void gate_free(struct gate *gate);
