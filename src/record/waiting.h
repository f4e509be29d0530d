/* The refiner's part in --off-cpu: from its records, and from /proc, to the samples of waits and of
 * the wakeups that end them. */
#pragma once

#include "record/off_cpu.h"
#include "record/outsiders.h"

struct refiner;

struct waiting {
    struct refiner *refiner;
    struct switches switches;
    struct off_cpu off_cpu;
    struct outsiders outsiders;
    struct bytes made;
    struct map looks;  /* by tid, without wakeups: the last at each blocked thread */
    struct map denied; /* the tids of those that tacho may not look at */
};

/* Follows the run's gate from now on. */
struct waiting *waiting_new(struct refiner *refiner, const struct sample_options *options,
                            struct run *run);
void waiting_free(struct waiting *waiting);

/* Once the run has begun, and the refiner knows the processes that it found running. */
void waiting_begin(struct waiting *waiting, const struct run *run,
                   const struct target_options *target);

/* Takes a sample of any event, as the kernel made it. False if the refiner is to keep it. */
bool waiting_take_sample(struct waiting *waiting, size_t event, const void *record,
                         const struct sample *sample);

/* Takes any other record of the kernel's. */
void waiting_follow(struct waiting *waiting, const void *record, const struct origin *origin);

/* After each batch: gets the stacks that the kernel has not given. */
void waiting_look_at_sleepers(struct waiting *waiting);

/* A window ends at this time, and gets its part of the waits that go on. */
void waiting_cut(struct waiting *waiting, uint64_t time);

/* Now and then, in a run that goes on for good: lets go of threads that are long gone. */
void waiting_forget_ended(struct waiting *waiting);

/* What holds for any part of the run. */
void waiting_note_scope(const struct waiting *waiting, struct notes *notes);

/* Once the run has ended. */
void waiting_finish(struct waiting *waiting, struct notes *notes);
