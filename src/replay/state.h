/* What a replay knows, for the files that implement replay.h. */
#pragma once

#include "replay/carried.h"
#include "replay/losses.h"
#include "replay/replay.h"
#include "replay/selection.h"

struct recorded_gate_move {
    uint64_t time_ns;
    bool opens;
};

struct replay {
    const struct replay_options *options;
    struct record_source *source;
    struct selection selection;
    struct wait_reader waits;
    struct tasks tasks;
    struct regions regions;
    struct listed_files listed_files;
    sideband_watcher *watcher; /* or NULL */
    void *watcher_context;

    /* These three come together. */
    struct binaries *binaries;
    struct spaces *spaces;
    struct walker *walker;

    char *host, *command; /* from tacho's own start record, or NULL */
    uint32_t rank, ranks;
    bool marks_chains, is_unfinished, is_window;
    struct notes notes;
    struct losses losses;
    struct extra_unsampled unsampled;
    struct extra_span span;
    VEC(struct recorded_gate_move) gate_moves;
    size_t moves_passed;
    uint64_t opened_ns; /* by the last of those */

    uint64_t now, first_sample, last_sample, samples_seen;

    struct sample sample;
    struct replayed_sample current;
    bool is_taken;
    uint64_t next_counter;
    struct map last_counts;
};

/* Where snapshots overlap. */
static inline bool replay_has_had(const struct replay *replay, uint64_t time)
{
    const struct window_seam *seam = &replay->source->seam;
    return unlikely(seam->later_start < seam->earlier_end) && time <= seam->earlier_end;
}

/* Put off until the first record that needs them, by when a pipe has given its features too. */
void replay_make_binaries(struct replay *replay);

int replay_take_tool_record(struct replay *replay, const void *record, struct tacho_error *error);

/* False if the record is damaged. */
bool replay_take_sideband(struct replay *replay, const struct timed_record *record);
