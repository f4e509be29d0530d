/* Which of the profile's events each of a recording's is. All zero knows none. */
#pragma once

#include "perfdata/header.h"
#include "profile/sums.h"
#include "replay/waits.h"

struct event_number {
    uint32_t in_profile; /* PROFILE_NONE for one that only tracks mappings */
    uint32_t core_pmu;   /* where it is one of several types of core; or 0 */
    bool is_sampled;
};

struct event_numbers {
    bool core_types_apart; /* otherwise an event is one on all of them */
    enum wait_reading reading;
    const struct wait_reader *waits;

    VEC(struct event_number) list; /* by the recording's numbers */
    struct map of_name;            /* the profile's numbers plus 1, by its kept texts */
    bool lacks_cpus;               /* some event does not say where its samples were taken */
};

/* Takes in the events that are new in the header, and those that have samples in the backlog. */
void event_numbers_update(struct event_numbers *numbers, struct profile *profile,
                          const struct header *header, const struct backlog *backlog);

void note_repeated_events(const struct event_numbers *numbers, const struct profile *profile,
                          const char *recording, struct notes *notes);

void event_numbers_free(struct event_numbers *numbers);
