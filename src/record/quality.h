/* Notes on how far a recording can be trusted: what was lost, cut, or never sampled. */
#pragma once

#include "perfdata/extras.h"
#include "record/drain.h"
#include "record/refiner.h"

struct quality {
    const struct sampler *sampler;
    const struct refiner *refiner;
    struct drain_losses losses;
    const struct run_outcome *outcome;
    struct machine *machine;
};

uint64_t quality_lost(const struct quality *quality, enum ring_kind kind);

/* Whether an event's samples come by CPU time, and in all modes that the user may see. */
bool quality_expects_all_time(const struct sampled_event *event);

/* How much of the time used is not covered; 0 if that is only noise. */
uint64_t quality_shortfall_ns(uint64_t used_ns, uint64_t covered_ns, uint64_t interval_ns);

/* False if the samples cover all the CPU time but for noise, or are not meant to. */
bool quality_unsampled(const struct quality *quality, struct extra_unsampled *unsampled);

void quality_add_notes(const struct quality *quality, struct notes *notes);
