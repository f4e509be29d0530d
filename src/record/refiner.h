/* Turns the kernel's records into those of the recording: stack copies into call chains, switches
 * into waits. It follows the address spaces, and keeps the totals. For one thread at a time. */
#pragma once

#include "record/group_counts.h"
#include "record/off_cpu.h"
#include "record/places.h"
#include "record/sampler.h"
#include "record/stacks.h"

struct sample_totals {
    uint64_t kept, out_of_focus;
    uint64_t maybe_in_focus;               /* out of focus, but with a truncated stack */
    uint64_t unwound, truncated, inferred; /* of those kept */
    uint64_t period_of_first_event;
    uint64_t of_first_event; /* kept or not */
    uint64_t tasks_started, throttles;
    uint64_t first_ns, last_ns;
};

struct refiner {
    struct bytes out; /* the caller empties it */
    struct sample_totals totals;

    const struct sampler *sampler;
    bool keeps_switches, keeps_names;
    struct binaries *binaries;
    struct spaces *spaces;
    struct stacks *stacks;
    struct walker *walker;
    struct focus *focus;              /* or NULL */
    struct group_counts group_counts; /* with a focus */
    struct places *places;
    struct off_cpu off_cpu; /* with --off-cpu */
    struct bytes rewritten;
};

/* Whether tacho unwinds the stacks of any of its events, and so marks their chains. */
bool sampler_unwinds(const struct sampler *sampler);

struct refiner *refiner_new(const struct sampler *sampler, const struct sample_options *options);
void refiner_free(struct refiner *refiner);

/* Whole records, in order of time. */
void refiner_take(struct refiner *refiner, const struct bytes *records);
