/* --off-cpu: pairs each thread's leaving its CPU to wait with its return, and makes one sample of
 * the two. Being preempted is not waiting.
 *
 * The gate can move without tacho's knowing. So two events tell of each switch, in either order:
 * one behind the gate, and one that is always on. A switch that only the second saw was made with
 * the gate closed. */
#pragma once

#include "perfdata/decode.h"
#include "run/target/run.h"
#include "support/bytes.h"
#include "support/map.h"

/* Start from one with only the first three set. */
struct off_cpu {
    const struct perf_event_attr *attr; /* as written */
    void (*emit)(void *context, const void *sample);
    void *context;
    struct map threads; /* by tid */
    /* The events of a CPU also see a thread leave it for good, after its EXIT record. */
    bool sees_cpus;
    struct map exited; /* tids */
    /* The last switch that found the gate open, and the first since then that did not, or 0. */
    uint64_t seen_open_ns, seen_closed_ns;
};

/* The sample that a thread makes as it leaves, just before its SWITCH record. */
void off_cpu_take_sample(struct off_cpu *off_cpu, const void *record, const struct origin *origin);

void off_cpu_take_switch(struct off_cpu *off_cpu, const void *record, const struct origin *origin,
                         bool is_gated);
void off_cpu_take_exit(struct off_cpu *off_cpu, uint32_t tid);

/* A new thread has this id, or one that has execed takes it over. */
void off_cpu_take_start(struct off_cpu *off_cpu, uint32_t tid);

/* Emits the waits that were still open when the run ended, as if they ended then; unless the gate
 * was closed by then. `last` is where tacho last put it. */
void off_cpu_end_all(struct off_cpu *off_cpu, uint64_t end_ns, struct gate_position last);

/* After a loss, which may have taken the end of any wait; and to free them. */
void off_cpu_forget_all(struct off_cpu *off_cpu);
