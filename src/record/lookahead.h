/* Unwinds samples on several threads, before the refiner comes to them.
 *
 * The refiner still takes every record in order, so the recording is that of one thread. Ahead of
 * it, a sample can be unwound once no record in between changes its process's mappings. Each lane
 * of stacks.h does so for its own threads' samples, in their order. */
#pragma once

#include "record/queue.h"
#include "record/stacks.h"

struct lookahead;

/* They must outlast it. */
struct lookahead *lookahead_new(const struct sampler *sampler, struct stacks *stacks,
                                struct spaces *spaces);
void lookahead_free(struct lookahead *ahead);

/* Shows it each batch before the refiner takes that. It reads on in those that came with it. */
void lookahead_show(struct lookahead *ahead, const struct batch *batch);

/* A sample that the refiner has come to, as stacks_rewrite() would give it; or NULL if that is
 * left to do. It holds until the next call. */
const void *lookahead_take(struct lookahead *ahead, const void *record);
