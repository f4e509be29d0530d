#include "profile/live.h"

#include "base/clock.h"
#include "replay/filter_text.h"
#include "support/numbers.h"

#define AGING_STEP_NS (NS_PER_S / 2)
#define RENEW_AFTER_NS (600 * NS_PER_S)

enum { RENEW_AFTER_TASKS = 10000 };

void live_profile_rest(struct live_profile *live)
{
    if (live->builder)
        profile_builder_free(live->builder);
    live->builder = NULL;
}

void live_profile_free(struct live_profile *live)
{
    live_profile_rest(live);
    profile_free(&live->profile);
    fading_free(&live->fading);
}

void live_profile_forget(struct live_profile *live)
{
    live_profile_rest(live);
    live->forgotten_until_ns = clock_now_ns();
    live->has_ended = false;
}

static void renew(struct live_profile *live)
{
    live_profile_free(live);
    live->building.addresses = true;
    live->building.sink = fading_add;
    live->building.sink_context = &live->fading;
    live->builder = profile_builder_new(&live->profile, &live->building);
    live->aged_until_ns = 0;
    char *filter = filter_text(&live->replaying.filter);
    live->profile.filter = *filter ? profile_keep_text(&live->profile, filter) : NULL;
    free(filter);
    live->begun_ns = clock_now_ns();
    live->tasks_forgotten_before = recent_tasks_forgotten(live->recent);
    replay_open_source(&live->replay, recent_follow(live->recent), &live->replaying, NULL);
    profile_builder_begin(live->builder, live->replay, "the run");
}

static bool is_worn(const struct live_profile *live)
{
    return clock_now_ns() - live->begun_ns > RENEW_AFTER_NS ||
           recent_tasks_forgotten(live->recent) - live->tasks_forgotten_before > RENEW_AFTER_TASKS;
}

static void age_until(struct live_profile *live, uint64_t time)
{
    if (time < live->aged_until_ns + AGING_STEP_NS)
        return;
    profile_builder_flush(live->builder);
    fading_age(&live->fading, time - live->aged_until_ns);
    live->aged_until_ns = time;
}

/* False once the source has ended. */
static bool take_samples(struct live_profile *live)
{
    const struct replayed_sample *sample;
    int status;
    while ((status = replay_next(live->replay, &sample, NULL)) > 0) {
        if (sample->sample->origin.time < live->forgotten_until_ns)
            continue;
        age_until(live, sample->sample->origin.time);
        profile_builder_add(live->builder, sample);
    }
    return status == -EAGAIN;
}

static void make_notes(struct live_profile *live)
{
    struct notes *notes = &live->profile.notes;
    notes_free(notes);
    notes_add(notes, NOTE_SCOPE, "fading", "Older samples fade: each counts half after %d s.",
              HALF_LIFE_S);
    if (!live->has_ended)
        notes_add_all(notes, replay_notes(live->replay));
    if (!live->has_ended && live->profile.lost)
        notes_add(notes, NOTE_INCOMPLETE, "lost-samples",
                  "%s lost. Sample at a lower rate (-F), or with larger buffers (-m).",
                  format_counted(live->profile.lost, "sample was", "samples were").text);
    if (live->has_ended || live->profile.samples_taken)
        profile_builder_finish(live->builder, &live->replaying.filter, NULL);
}

void live_profile_update(struct live_profile *live)
{
    if (live->has_ended)
        return;
    if (!live->builder || is_worn(live))
        renew(live);
    /* A source also ends when it has been left unread for too long. */
    while (!take_samples(live) && !(live->has_ended = recent_was_followed_to_end(live->recent)))
        renew(live);
    if (live->has_ended) {
        profile_builder_end(live->builder);
    } else {
        age_until(live, clock_now_ns() - NS_PER_S); /* later ones may be on their way */
        profile_builder_flush(live->builder);
    }
    fading_show(&live->fading, &live->profile);
    make_notes(live);
}
