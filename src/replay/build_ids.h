/* The build ids of a recording's binaries. All zero is empty. */
#pragma once

#include "replay/replay.h"

struct identified_binary {
    const char *path;
    struct build_id id;    /* empty if it has none, or is gone */
    enum binary_kind kind; /* in a table: BINARY_KERNEL or BINARY_FILE */
};

struct build_ids {
    VEC(struct identified_binary) list;
    struct interner paths, seen;
};

/* Those that the table in its header lists. */
void build_ids_of_table(struct build_ids *ids, const struct header *header);

/* `chosen` goes by their numbers, or is NULL for all. Where the recording has no id, it is that of
 * the file on this machine. */
void build_ids_of_binaries(struct build_ids *ids, struct binaries *binaries, const bool *chosen);

/* Plays the recording to its end, and chooses those that the samples reach. */
int build_ids_of_samples(struct build_ids *ids, struct replay *replay, enum walk_reach reach,
                         struct tacho_error *error);

void build_ids_free(struct build_ids *ids);
