/* Turns the locations of a recording into a profile's frames. */
#pragma once

#include "import/imported.h"
#include "profile/profile.h"
#include "stack/walker.h"
#include "symbol/demangle.h"

struct naming_options {
    bool inlines, lines;
    enum name_style style;
    const struct interner *flat_paths; /* binaries to name without inlined functions, or NULL */
    const char *sought; /* unless NULL, so are those in which this function is not inlined */
};

/* What the namer knows of each of the profile's dsos. */
struct dso_source {
    struct binary *binary;      /* the first met with its build id, or NULL */
    const char *cause, *remedy; /* if some of its code had no symbol */
};

/* Lasts over all the recordings of a profile. Starts as zeros, but for the first three members. */
struct namer {
    struct profile *profile;
    struct naming_options options;
    bool shares_binaries; /* with the profile, which gets them in the end */

    struct interner dso_keys, function_keys, frame_keys;
    VEC(struct dso_source) sources;
    size_t sources_kept; /* how many point into `kept` */
    VEC(bool) nameless;  /* by frame */
    struct map periods;  /* by the event, and the frame in which its samples were taken */
    VEC(struct binaries *) kept;
};

struct frame_run {
    uint32_t start, count;
};

/* The frames of each location, the innermost first. */
struct named_locations {
    VEC(struct frame_run) runs;
    VEC(uint32_t) frames;
};

/* Names the locations that are not in `named` yet. `last` if no more will follow. */
void namer_name(struct namer *namer, struct binaries *binaries, const struct interner *locations,
                bool last, struct named_locations *named);

/* Takes over a recording's binaries, so that debug information that the next shares is read once.
 */
void namer_keep(struct namer *namer, struct binaries *binaries);

uint32_t namer_inferred_frame(struct namer *namer, uint32_t frame);
uint32_t namer_truncated_frame(struct namer *namer);
uint32_t namer_unsampled_frame(struct namer *namer);
uint32_t namer_runnable_frame(struct namer *namer);
uint32_t namer_waker_frame(struct namer *namer, const struct profile_timing *timing);

/* PROFILE_NONE for an inlined one that is not to be shown. */
uint32_t namer_imported_frame(struct namer *namer, const struct imported_frame *imported,
                              bool hides_inlines);

/* Counts what an event had in a frame; PROFILE_NONE for samples with no address to name. */
void namer_count(struct namer *namer, uint32_t event, uint32_t frame, struct weight weight);

/* Says which binaries lack symbols, and what share of an event they hold. */
void namer_add_notes(const struct namer *namer, uint32_t event);

/* For a view with lines: says which binaries have none because their files are not at hand. */
void note_absent_binaries(struct binaries *binaries, struct notes *notes);

void named_locations_free(struct named_locations *named);
void namer_free(struct namer *namer);
