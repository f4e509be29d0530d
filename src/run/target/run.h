/* One measured run: a target, and the gate that decides when measuring is on. Every command that
 * measures goes through these steps:
 *
 *     run_prepare()    starts the command, held before its exec, or finds the threads to attach to
 *     run_sites()      says where to open events
 *     run_gate_event() hands each group leader to the gate
 *     run_start()      lets the command go
 *     run_wait()       serves the gate until the run ends
 *     run_outcome()
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "event/site.h"
#include "run/target/deputy.h"
#include "run/target/options.h"
#include "support/notes.h"

struct run;

/* Call this before starting any thread: it blocks the signals that end a run, and threads inherit
 * that. The options must outlast the run, and `error` may not be NULL. */
int run_prepare(struct run **out, const struct run_options *options, struct tacho_error *error);

struct run_site {
    struct event_site gated;   /* for events that follow the gate */
    struct event_site ungated; /* for events that are on throughout, such as mapping records */
    pid_t pid;                 /* the process of the site's thread, or -1 */
    const char *cgroup;        /* its name, or NULL */
};

struct run_sites {
    VEC(struct run_site) list;
};

/* Inherited events can only have a ring if they are opened for each CPU, so samplers ask for
 * `per_cpu`. Opening at a site gives -ESRCH once its thread has gone: skip it. */
struct run_sites run_sites(const struct run *run, bool per_cpu);

/* These take the leader of a group, opened disabled. It must stay open until the run has ended. */
void run_gate_event(struct run *run, int leader_fd);
void run_gate_cpu_event(struct run *run, int leader_fd); /* one on a CPU, whatever the target is */
void run_ungated_event(struct run *run, int leader_fd);

/* Has run_wait() call `ready` whenever `fd` can be read. It returns false to hear no more. */
void run_watch(struct run *run, int fd, bool (*ready)(void *context), void *context);

/* Opens or closes the gate, from a watcher. `source` says who did, for the notes. */
enum gate_source { GATE_DELAY, GATE_CONTROL, GATE_PRCTL, GATE_LIBRARY, GATE_FUNCTION };
void run_switch(struct run *run, enum gate_source source, bool open);

/* Whether it is up to the probes to hear prctl calls, or to keep signals from failing them. */
bool run_probes_prctl(const struct run *run);
bool run_guards_prctl(const struct run *run);

/* With `holds_new_threads`, and if ptrace is allowed: `born` is called before each of them runs. */
void run_on_new_thread(struct run *run, void (*born)(void *context), void *context);

/* Before run_start(): lets a deputy trace the command. */
void run_admit_tracer(struct run *run);

/* Does what a deputy asks. */
void run_obey_deputy(struct run *run, enum deputy_word word);

/* Tells `moved` where the gate stands, now and after each switch that tacho makes. */
void run_on_switch(struct run *run, void (*moved)(void *context, bool open), void *context);

/* Has `take` called at SIGUSR2, at `snapshot` on --control, and at run_snapshot(). If the one who
 * asks awaits an answer, any thread is to give that with run_answer_snapshot(). */
void run_on_snapshot(struct run *run, void (*take)(void *context, bool awaits_answer),
                     void *context);
void run_snapshot(struct run *run);
void run_answer_snapshot(const struct run *run);

/* Ends the run early; a command gets SIGTERM. Any thread may call it. */
void run_stop(struct run *run);

/* Likewise, once results cannot be written. But a command is left to finish, unless `code` is
 * -EPIPE: a reader such as head(1) has seen enough, which ends all that feeds it. */
void run_output_failed(struct run *run, int code);

/* Says that tacho's other threads may get many signals, which must not wake run_wait(). */
void run_expect_thread_signals(struct run *run);

/* Returns -ENOENT or -ENOEXEC only for a command that cannot be run. */
int run_start(struct run *run, struct tacho_error *error);

#define RUN_NO_DEADLINE UINT64_MAX

/* True once the run has ended, with the gate closed; false at the deadline, in clock_now_ns(). */
bool run_wait(struct run *run, uint64_t deadline_ns);

/* Those of -p, with the descendants that they had when the run was prepared. */
const struct id_list *run_processes(const struct run *run);

pid_t run_command_pid(const struct run *run);   /* 0 without a command */
uint64_t run_started_ns(const struct run *run); /* the time of exec, or of run_start() */

/* The CPU time that the target has used so far with the gate open. Any thread may ask, once the run
 * has started. It is not known for CPUs and cgroups. */
bool run_knows_cpu_ns(const struct run *run);
uint64_t run_cpu_ns(const struct run *run);

/* For how much of `elapsed_ns`, the run so far, the gate has been closed as far as tacho knows. */
uint64_t run_closed_ns(const struct run *run, uint64_t elapsed_ns);
bool run_gate_moved_unseen(const struct run *run); /* then that is not far enough */

/* From getrusage: the whole life of the command and of the children that it waited for. */
struct run_usage {
    uint64_t user_ns, system_ns, peak_bytes, context_switches, minor_faults;
};

struct gate_position {
    bool open;
    uint64_t since_ns; /* in clock_now_ns(); 0 from the start */
};

struct run_outcome {
    int exit_status;     /* the command's, 128 + N for a signal; 0 without a command */
    bool cut_short;      /* tacho ended the run before the command had */
    bool interrupted;    /* and no run should follow, which may after --timeout */
    bool signalled;      /* that was by a signal to tacho */
    bool needs_no_prctl; /* tacho looked at all its programs, and none can switch with prctl */
    uint64_t elapsed_ns;
    bool gated;         /* the gate was closed for part of the run */
    bool opened;        /* the gate was open at some time */
    uint64_t open_ns;   /* the wall time for which it was, if `open_ns_known` */
    bool open_ns_known; /* not when the program switched it behind tacho's back, with prctl */
    uint64_t cpu_ns;   /* the CPU time that the target used with the gate open, if `cpu_ns_known` */
    bool cpu_ns_known; /* not for CPUs and cgroups */
    struct gate_position last_position; /* where tacho last put the gate before the end */
    struct run_usage usage;
    bool usage_known;      /* a command was run, and has ended */
    bool usage_is_of_span; /* it covers just what was measured */
    struct notes notes;    /* about the gate and the target */
};

const struct run_outcome *run_outcome(const struct run *run);

/* A command that is still held is ended without having run. */
void run_free(struct run *run);

/* The exit status for a failure of run_prepare() or run_start(). */
int run_failure_status(const struct tacho_error *error);
