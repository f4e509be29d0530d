/* The events of a recording, open at every site of a run and writing to rings. */
#pragma once

#include "event/machine.h"
#include "perfdata/decode.h"
#include "perfdata/extras.h"
#include "perfdata/features.h"
#include "record/request.h"
#include "record/ring.h"
#include "record/short_tasks.h"
#include "run/target/gate.h"
#include "support/map.h"

#define NO_SAMPLED_EVENT SIZE_MAX

/* The places of the events of --off-cpu. */
struct wait_events {
    size_t of_state[THREAD_STATES]; /* see perfdata/extras.h */
    size_t clock, wakeup;           /* or NO_SAMPLED_EVENT */
    uint32_t wakee_at;              /* in a wakeup's data */
};

struct sampler {
    struct sample_request request;     /* only the events that could be opened */
    struct described_events described; /* the same, as the recording has them */
    struct map event_of_id;
    struct rings rings;
    size_t threads; /* that drain them; and as many unwind */
    struct fd_list fds[RING_KINDS];
    struct short_tasks short_tasks;
    bool follows_waits;
    struct wait_events waits;
    int task_cpus; /* on how many the target's tasks are sampled; 0 if it is CPUs or cgroups */
    bool sees_kernel;
    bool user_only;    /* for want of privilege */
    bool rings_shrank; /* for want of locked memory */
    struct arena names;
};

/* Takes over the request. Events that cannot be opened are left out with a note; it fails if none
 * is left. Close it even then. */
int sampler_open(struct sampler *sampler, struct sample_request *request,
                 const struct sample_options *options, struct machine *machine, struct run *run,
                 struct notes *notes, struct tacho_error *error);
void sampler_close(struct sampler *sampler);

/* The index of the event that wrote a record. Tracking records count as the first one's. */
static inline size_t sampler_event_of(const struct sampler *sampler, const void *record)
{
    if (sampler->request.events.len == 1)
        return 0;
    const uint64_t *index =
        map_find(&sampler->event_of_id, decode_id(&sampler->request.tracking.attr, record));
    return index ? *index : 0;
}

/* Whether the recording has the event that wrote a record. It lacks only the one that tells
 * --off-cpu of switches whatever the gate does. */
static inline bool sampler_describes(const struct sampler *sampler, const void *record)
{
    uint64_t id = decode_id(&sampler->request.tracking.attr, record);
    return !id || map_find(&sampler->event_of_id, id);
}

/* For records that tacho makes up. */
struct origin sampler_origin(const struct sampler *sampler, size_t event);

/* The kernel's count of the records that found no room. 0 before Linux 6.0. */
uint64_t sampler_lost(const struct sampler *sampler, enum ring_kind kind);

/* All that the first event has counted, on every type of core; 0 if that is not known. */
uint64_t sampler_first_count(const struct sampler *sampler);
