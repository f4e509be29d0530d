/* The optional detail of a profile: the instructions that samples fell on, and the branches that
 * led to them. */
#pragma once

#include "profile/frames.h"
#include "replay/replay.h"

/* Lasts over all the recordings of a profile. All zero is empty. */
struct address_book {
    struct interner address_keys, branch_keys;
};

/* The profile's number for a location that has been named. */
uint32_t address_of(struct address_book *book, struct profile *profile,
                    const struct named_locations *named, const struct interner *locations,
                    uint32_t location);

/* A recording's branches by its own numbers for events and locations. All zero is empty. */
struct branch_sums {
    struct interner keys;
    VEC(struct profile_branch) list;
};

/* Adds those of the sample that the replay gave last. */
void branch_sums_add(struct branch_sums *sums, struct replay *replay,
                     const struct replayed_sample *sample);

/* Takes one that has the profile's numbers. */
void profile_add_branch(struct address_book *book, struct profile *profile,
                        const struct profile_branch *branch);

/* For a view that shows addresses: says which binaries have offsets in their place. */
void note_offsets_for_addresses(struct profile *profile);

void branch_sums_free(struct branch_sums *sums);
void address_book_free(struct address_book *book);
