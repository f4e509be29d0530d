#include "profile/addresses.h"

#include "support/memory.h"
#include "symbol/machine_code.h"

enum { BINARIES_LISTED_MAX = 3 };

#define BRANCH_KEY_SIZE offsetof(struct profile_branch, counts)

uint32_t address_of(struct address_book *book, struct profile *profile,
                    const struct named_locations *named, const struct interner *locations,
                    uint32_t location)
{
    const struct location *place = location_at(locations, location);
    struct frame_run run = named->runs.at[location];
    const uint32_t *frames = &named->frames.at[run.start];
    struct profile_address address = {profile->frames.at[frames[run.count - 1]].function, frames[0],
                                      .offset = place->offset};
    uint64_t identity[] = {address.function, address.offset};
    uint32_t number = intern_bytes(&book->address_keys, identity, sizeof identity);
    if (number < profile->addresses.len)
        return number;
    struct profile_dso *dso = &profile->dsos.at[profile->functions.at[address.function].dso];
    if (dso->binary && !binary_linked_address(dso->binary, address.offset, &address.linked))
        dso->has_only_offsets = true;
    VEC_PUSH(&profile->addresses, address);
    return number;
}

/* Then each record holds where the code that ran straight to the next one started. */
static bool records_every_branch(const struct perf_event_attr *attr)
{
    return attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY;
}

void branch_sums_add(struct branch_sums *sums, struct replay *replay,
                     const struct replayed_sample *sample)
{
    const struct perf_event_attr *attr = &sample->event->attr;
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return;
    const struct chain *ends = replay_frames(replay, WALK_BRANCH_ENDS);
    for (size_t i = 0; 2 * i < ends->depth; i++) {
        const struct frame *from = &ends->frames[2 * i], *to = from + 1;
        if (!from->address && !to->address)
            continue; /* an unused record */
        struct branch_record record = branch_record_at(sample->sample, i);
        bool follows = 2 * i + 2 < ends->depth && records_every_branch(attr);
        struct profile_branch branch = {sample->event_number, from->location, to->location,
                                        .since = follows ? to[2].location : PROFILE_NONE};
        uint32_t number = intern_bytes(&sums->keys, &branch, BRANCH_KEY_SIZE);
        if (number == sums->list.len)
            VEC_PUSH(&sums->list, branch);
        taken_counts_add(
            &sums->list.at[number].counts,
            (struct taken_counts){.taken = 1,
                                  .judged = record.is_mispredicted || record.is_predicted,
                                  .mispredicted = record.is_mispredicted,
                                  .timed = record.cycles > 0,
                                  .cycles = record.cycles});
    }
}

void profile_add_branch(struct address_book *book, struct profile *profile,
                        const struct profile_branch *branch)
{
    uint32_t number = intern_bytes(&book->branch_keys, branch, BRANCH_KEY_SIZE);
    if (number == profile->branches.len)
        VEC_PUSH(&profile->branches, *branch);
    else
        taken_counts_add(&profile->branches.at[number].counts, branch->counts);
}

void note_offsets_for_addresses(struct profile *profile)
{
    char *names = text_copy("");
    size_t count = 0;
    VEC_EACH(dso, &profile->dsos)
        if (dso->has_only_offsets && ++count <= BINARIES_LISTED_MAX)
            text_append(&names, ", ", "%s", dso->name);
    if (count)
        notes_add(&profile->notes, NOTE_CAVEAT, "offsets-for-addresses",
                  "Addresses in %s%s are offsets into files that are not at hand. " ABSENCE_REMEDY,
                  names, count > BINARIES_LISTED_MAX ? " and others" : "");
    free(names);
}

void branch_sums_free(struct branch_sums *sums)
{
    interner_free(&sums->keys);
    VEC_FREE(&sums->list);
    *sums = (struct branch_sums){0};
}

void address_book_free(struct address_book *book)
{
    interner_free(&book->address_keys);
    interner_free(&book->branch_keys);
}
