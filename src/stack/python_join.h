/* Joins the Python frames that were read after a sample with the native ones that it holds.
 *
 * Frames that were read before the thread ran on are the sample's. Later ones count only as far as
 * the sample bears them out: each call of the evaluation loop has its run's anchor in its C frame,
 * and in its registers the frame and the instruction that it was at. */
#pragma once

#include "perfdata/extras.h"
#include "stack/python_reader.h"
#include "unwind/unwind.h"

struct python_sample {
    const struct origin *origin;
    const struct python_runtime *runtime;
    struct python_reader *reader; /* for what they leave open */
    struct python_frames frames;
    bool is_prompt; /* they were read before the thread ran on */

    /* What the native stack was just unwound from. */
    struct unwinder *unwinder;
    const struct space *space;
    const struct stack_sample *copy;
};

/* Of the innermost run. */
enum python_certainty {
    PYTHON_SOUND,
    PYTHON_LATE,    /* its callers are those of another moment, which chance did not choose */
    PYTHON_LACKING, /* a frame stands for those that are unknown */
};

struct python_joiner;

struct python_joiner *python_joiner_new(void);
void python_joiner_free(struct python_joiner *joiner);

/* Whether any frame is in the evaluation loop, or some are missing that could be. */
bool python_may_run(const struct python_runtime *runtime, const struct stack *stack);

/* Puts each run outside the call of the loop that ran it, as interpreted_address() words. Functions
 * that are new get a record in `extras`. */
enum python_certainty python_join(struct python_joiner *joiner, const struct python_sample *sample,
                                  struct stack *stack, struct bytes *extras);
