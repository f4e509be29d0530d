/* Threads that read a Python thread's frames the moment that it has been sampled.
 *
 * Python's frames are on the heap, where a sample does not reach, and they change within
 * microseconds. So each CPU gets a thread that is bound to it and that every sample there wakes.
 * The scheduler runs it in place of the sampled thread, whose memory is then as the sample left it.
 * A lookout that sees no Python for a while stops being woken. */
#pragma once

#include "record/sampler.h"
#include "stack/python_reader.h"

/* For any thread: the runtime that a process has or, if `*is_sure` is cleared, may have. */
typedef bool runtime_finder(void *context, uint32_t pid, struct python_runtime *runtime,
                            bool *is_sure);

struct sighting {
    uint64_t serial; /* of the runtime */
    bool is_prompt;
    struct python_frames frames;
};

struct lookouts;

/* None is started yet. The other calls are for one thread. */
struct lookouts *lookouts_new(const struct sampler *sampler, runtime_finder *find, void *context);

/* Has one CPU watched, or with NO_ID all. */
void lookouts_post(struct lookouts *lookouts, uint32_t cpu);

/* What was read after a sample, if anything. Ask in order of time. It holds until the next call. */
bool lookouts_take(struct lookouts *lookouts, const struct origin *sample,
                   struct sighting *sighting);

void lookouts_stop(struct lookouts *lookouts);

/* The code of the sightings goes with them. */
void lookouts_free(struct lookouts *lookouts);
