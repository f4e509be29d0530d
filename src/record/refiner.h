/* Turns the kernel's records into those of the recording: stack copies into call chains, switches
 * into waits. It follows the address spaces, and keeps the totals. For one thread at a time. */
#pragma once

#include "perfdata/group_counts.h"
#include "record/coverage.h"
#include "record/lookahead.h"
#include "record/places.h"
#include "record/sampler.h"
#include "record/stacks.h"
#include "record/waiting.h"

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
    bool keeps_switches, keeps_names, has_windows;
    struct binaries *binaries;
    struct spaces *spaces;
    struct stacks *stacks;
    struct lookahead *ahead;
    struct walker *walker;
    struct focus *focus;              /* or NULL */
    struct group_counts group_counts; /* with a focus */
    struct places *places;
    struct waiting *waiting;   /* with --off-cpu */
    struct coverage *coverage; /* of windows, or NULL */
    struct bytes rewritten;
};

/* Whether tacho unwinds the stacks of any of its events, and so marks their chains. */
bool sampler_unwinds(const struct sampler *sampler);

struct refiner *refiner_new(const struct sampler *sampler, const struct sample_options *options,
                            struct run *run);
void refiner_free(struct refiner *refiner);

/* Whole records, in order of time. */
void refiner_take(struct refiner *refiner, const struct bytes *records);

/* Once their names have been put: places that are sampled again will be new. Processes and binaries
 * that are long gone are let go. */
void refiner_forget_past(struct refiner *refiner);

/* The steps that a sample takes, for record/waiting.c. */

/* Gives it as it is to be written, which holds until the next call. */
const void *refiner_unwind(struct refiner *refiner, size_t event, const void *record,
                           const struct sample *sample);

/* The functions that a stack has brought, for the recording and for the refiner's own walker. */
void refiner_take_definitions(struct refiner *refiner);

void refiner_keep(struct refiner *refiner, const void *record);

/* For one that is not of the target, and so neither in focus nor out of it. */
void refiner_keep_aside(struct refiner *refiner, const void *record);
