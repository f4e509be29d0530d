/* What to ask of the kernel: from options and an event to the attr that samples it. */
#pragma once

#include "event/plan.h"
#include "record/options.h"

/* One event of the recording. */
struct sampled_event {
    struct encoding encoding; /* with the attr that the kernel has */
    size_t listed;            /* its place in the event list, which core types share */
    const char *own_name;     /* from a name= term, or NULL */
    const char *tracepoint;   /* or NULL */
    enum call_graph_mode call_graph;
    bool leads;  /* the events that follow, up to the next that leads, are of its group */
    bool bursts; /* a system call or a probe, which a loop can hit all the time */
    bool is_off_cpu;
};

/* All zero is empty. */
struct sample_request {
    VEC(struct sampled_event) events;
    struct encoding tracking; /* mappings, names, forks and exits */
    bool rate_was_lowered;    /* to the kernel's limit */
};

/* `highest_rate` is the kernel's limit on samples a second. */
int sample_request_make(struct sample_request *request, const struct sample_options *options,
                        const struct event_list *list, const struct plan *plan,
                        uint64_t highest_rate, struct tacho_error *error);

/* An event that only tells of context switches, in records laid out as the others' are. */
struct encoding sample_request_switches(const struct sample_request *request);

/* How large each CPU's ring should be, if memory allows. */
uint64_t sample_request_ring_size(const struct sample_request *request, int cpu_count);

/* Sizes the stack copies that the user has not: as large as rings of this size can bear. */
void sample_request_fit_stacks(struct sample_request *request, uint64_t ring_size);

/* The attr of the samples as they are written. */
struct perf_event_attr sampled_event_written_attr(const struct sampled_event *event);

/* The CPU time that one sample stands for, or 0 if the event is no measure of time. */
uint64_t sampled_event_interval_ns(const struct sampled_event *event);
