/* Where a recorder's records go: to a file, or straight to a reader. Calls come from one thread at
 * a time, in the order given here. Once one has failed, the others do nothing and fail too. */
#pragma once

#include "base/error.h"
#include "perfdata/extras.h"
#include "perfdata/features.h"
#include "support/notes.h"

/* The end of a window of time. What it points to holds only during the call. */
struct sink_cut {
    struct extra_span span;
    const char *cause; /* for people, if a slow call of a region was; or NULL */
    bool is_last;
    const struct features *features;
    const struct bytes *extras;

    /* Any thread may call it, once the window is written or cannot be. */
    void (*done)(void *context, unsigned answers);
    void *context;
    unsigned answers;
};

struct record_sink {
    /* It may add to the features. */
    int (*begin)(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start);

    /* The run has really begun. NULL if that is nothing to it. */
    void (*commit)(struct record_sink *sink, struct notes *notes);

    /* Whole records, in order of time. Each call is a checkpoint: what has come so far can be read,
     * even if nothing follows. */
    int (*append)(struct record_sink *sink, const struct bytes *records);

    /* Takes the features and the extras that are known only now. */
    int (*finish)(struct record_sink *sink, struct features *features, const struct bytes *extras);

    /* Only a sink that writes many files has it. Its last cut takes the place of finish(). */
    void (*cut)(struct record_sink *sink, const struct sink_cut *cut);

    void (*free)(struct record_sink *sink);

    bool wants_names_first;   /* ahead of their samples, which costs more than at the end */
    bool wants_cut;           /* it cannot write to the present file */
    uint64_t size;            /* of what it has stored, in bytes */
    struct tacho_error error; /* its code is 0 until a call fails */
};
