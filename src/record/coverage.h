/* How much of the target's CPU time a clock's samples cover, in each part of a run. */
#pragma once

#include "perfdata/extras.h"
#include "record/sampler.h"

struct coverage;

/* NULL unless the first event is a clock that should see all of the CPU time, and that is known. */
struct coverage *coverage_new(const struct sampler *sampler, const struct sample_options *options,
                              const struct run *run);
void coverage_free(struct coverage *coverage);

/* Reads the CPU time if that is due, and gives when it is due next. */
uint64_t coverage_look(struct coverage *coverage);
void coverage_look_now(struct coverage *coverage);

/* A sample of the first event. They come in order of time. */
void coverage_count(struct coverage *coverage, uint64_t time_ns);

/* All samples up to this time have been counted, so no window will end before it. */
void coverage_pass(struct coverage *coverage, uint64_t time_ns);

/* Ends a window or a snapshot. It has no samples to add if its own cover it but for noise. */
struct extra_unsampled coverage_cut(struct coverage *coverage, uint64_t time_ns);
