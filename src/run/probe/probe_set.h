/* All the probes of a run, and the traps that each thread has for them. */
#pragma once

#include "run/probe/calls.h"
#include "run/probe/probe.h"
#include "support/map.h"

struct probed_thread {
    struct calls calls; /* first, so that a pointer to it is one to the thread */
    struct probe_set *set;
    struct trap loaded; /* at the program's entry, where its libraries are all mapped */
    struct trap loader; /* where it has mapped one more */
    struct trap *entries;
    struct counted_thread *counted; /* or NULL */
};

/* On a thread that is no longer traced. */
struct silent_trap {
    struct trap trap;
    struct probe *probe;
    pid_t tid;
};

struct probe_set {
    VEC(struct probe) list; /* those that count calls first, in the observer's order */
    struct probe_place loader;
    struct map threads; /* of struct probed_thread, by id */
    VEC(struct silent_trap) silent;
    bool settled;
    struct tacho_error failure; /* until they have settled */
};

struct probed_thread *probe_set_add_thread(struct probe_set *set, pid_t tid);
struct probed_thread *probe_set_thread(const struct probe_set *set, pid_t tid); /* or NULL */
void probed_thread_remove(struct probed_thread *thread);

struct trap *probed_thread_entry(const struct probed_thread *thread, const struct probe *probe);
void probed_thread_set_entries(struct probed_thread *thread);

/* Sets or clears one probe on every thread. */
void probe_set_want(struct probe_set *set, struct probe *probe, bool wanted);

/* After an exec, by `thread` or by one that is not probed; and after the loader's trap was hit. */
void probe_set_follow_exec(struct probe_set *set, struct probed_thread *thread);
void probe_set_follow_loader(struct probe_set *set, pid_t pid);

/* Its entries stop it no more. Their hits become unseen calls once they are collected: those of
 * threads that have ended, or all. */
void probed_thread_silence(struct probed_thread *thread);
void probe_set_collect_silent(struct probe_set *set, bool all);
