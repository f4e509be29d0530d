#include "profile/caveats.h"

#include "replay/replay.h"

void note_missing_ranks(struct profile *profile, uint32_t ranks)
{
    struct map present = {0};
    VEC_EACH(recording, &profile->recordings)
        if (recording->rank < ranks)
            map_at(&present, recording->rank);
    uint32_t first = 0;
    while (map_find(&present, first))
        first++;
    if (present.len > 1 && present.len < ranks)
        notes_add(&profile->notes, NOTE_INCOMPLETE, "missing-ranks",
                  "Only %zu of the job's %u ranks are here; the first that is missing is rank %u.",
                  present.len, ranks, first);
    map_free(&present);
}

void note_uneven_stacks(struct profile *profile)
{
    VEC_EACH(event, &profile->events)
        if (event->weight.samples && has_uneven_stacks(event))
            notes_add_on(
                &profile->notes, NOTE_INCOMPLETE, "uneven-stacks", event->name,
                "Some of the samples of %s were recorded without call stacks, so the totals "
                "of callers are too low.",
                event->name);
}

void note_uneven_inlining(struct profile *profile)
{
    struct map inlining = {0}; /* the names of binaries */
    VEC_EACH(frame, &profile->frames)
        if (frame->inlined)
            map_at(&inlining,
                   (uintptr_t)profile->dsos.at[profile->functions.at[frame->function].dso].name);
    VEC_EACH(dso, &profile->dsos) {
        if (dso->has_debug_information || !map_find(&inlining, (uintptr_t)dso->name))
            continue;
        notes_add_on(&profile->notes, NOTE_CAVEAT, "uneven-inlines", dso->name,
                     "Only some builds of %s show their inlined functions, so the shares of those "
                     "are too low: for another, %s. --no-inline treats all alike.",
                     dso->name, dso->absence ?: "there is no debug information");
        map_remove(&inlining, (uintptr_t)dso->name);
    }
    map_free(&inlining);
}

void note_what_filters_hide(struct profile *profile, const struct filter *filter)
{
    note_emptiness(&profile->notes, profile->samples_recorded, profile->samples_taken);
    if (profile->samples_taken || !filter_looks_at_symbols(filter))
        return;
    char *hidden = profile_explain_hidden_inlines(profile);
    if (hidden)
        notes_add(&profile->notes, NOTE_CAVEAT, "hidden-inlines", "%s", hidden);
    free(hidden);
}

void note_what_waits_lack(const struct wait_reader *waits, const struct profile_options *options,
                          const char *recording, struct notes *notes)
{
    if (!waits->has_waits || waits->has_run_queue)
        return;
    if (options->only_blocked || options->follows_wakers)
        notes_add_on(notes, NOTE_CAVEAT, "no-wakers", recording,
                     "%s does not say who ended its waits. Record it again.", recording);
    else if (options->waits == WAITS_IN_WALL_TIME && waits->has_cpu_time)
        notes_add_on(notes, NOTE_SCOPE, "no-run-queue", recording,
                     "%s lacks the time for which threads were preempted.", recording);
}
