/* --off-cpu: follows each thread as it runs, blocks, is woken and runs again, and accounts for all
 * of its life for which the gate is open. Each wait becomes one sample, and so does CPU time that
 * the clock's samples fall short of. See perfdata/extras.h. */
#pragma once

#include "perfdata/extras.h"
#include "record/switches.h"
#include "support/bytes.h"

/* Start from one with only the first group of members set. */
struct off_cpu {
    const struct perf_event_attr *attr; /* of the samples of any state, as written */
    uint64_t ids[THREAD_STATES];        /* of their events; 0 for one that is not wanted */
    uint64_t clock_interval_ns;
    uint64_t min_wait_ns;
    bool has_clock_periods; /* in each sample, so that they can be changed */
    bool sees_wakeups;
    bool sees_cpus; /* their events also see a thread leave for good, after its EXIT record */
    void (*emit)(void *context, const void *record); /* a sample or an extra */
    void *context;

    struct map threads, exited; /* by tid */
    struct map stackless;       /* the tids of those that have blocked, and left no sample */
    size_t next_stackless;
    bool is_open;
    uint64_t started_ns, opened_ns;
    struct bytes bare;
};

/* For a struct switches. */
void off_cpu_take_switch(void *off_cpu, const struct thread_switch *change);
void off_cpu_move_gate(void *context, struct gate_move move);

/* Accounts for every thread up to this time, from which their waits go on. One that is still too
 * short for a sample is left for later, whole. */
void off_cpu_cut(struct off_cpu *off_cpu, uint64_t time);

/* A thread that was there before the events. The origin's time is when it was looked at. */
void off_cpu_find_thread(struct off_cpu *off_cpu, const struct origin *origin, bool is_asleep);

/* The sample that a thread makes as it leaves, just before its SWITCH record. */
void off_cpu_take_sample(struct off_cpu *off_cpu, const void *record, const struct origin *origin);

/* Gives the period that it is to have, which is no more than the thread has run. A CPU's clock hits
 * each thread by chance, so its sample stands for all that the thread has run since its last. */
uint64_t off_cpu_take_clock_sample(struct off_cpu *off_cpu, const struct origin *origin,
                                   uint64_t period);

/* Takes one of the threads that are blocked with no stack to show for it. False if none is left. */
bool off_cpu_next_stackless(struct off_cpu *off_cpu, struct origin *origin);

/* A sample that was made from /proc between two times, for whichever wait holds both. */
void off_cpu_take_found_sample(struct off_cpu *off_cpu, const void *record, uint32_t tid,
                               uint64_t from, uint64_t to);

/* Whether a wakeup would end a wait that gets a sample. */
bool off_cpu_wants_wakeup(const struct off_cpu *off_cpu, uint32_t tid, uint64_t time);
void off_cpu_take_wakeup(struct off_cpu *off_cpu, uint32_t tid, uint64_t time);

void off_cpu_take_fork(struct off_cpu *off_cpu, const struct origin *child);
void off_cpu_take_exec(struct off_cpu *off_cpu, const struct origin *origin);
void off_cpu_take_exit(struct off_cpu *off_cpu, uint32_t tid, uint64_t time);

/* Records were lost, so any thread may have switched unseen. */
void off_cpu_take_loss(struct off_cpu *off_cpu);

void off_cpu_free(struct off_cpu *off_cpu);
