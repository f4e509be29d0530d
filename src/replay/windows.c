#include "replay/windows.h"

#include "perfdata/input.h"

static void find_in(struct cut_waits *waits, struct replay *replay)
{
    const struct replayed_sample *sample;
    while (replay_next(replay, &sample, NULL) > 0 && replay_waits(replay)->has_waits &&
           replay_summary(replay).is_window)
        if (sample->state > THREAD_ON_CPU && sample->wait.began < sample->start)
            cut_waits_add(waits, sample->sample->origin.tid, sample->wait);
}

void windows_find_cut_waits(struct cut_waits *waits, const char *const *paths, size_t count,
                            const struct replay_options *options)
{
    if (!options->wakers && !options->filter.min_wait_ns)
        return;
    struct replay_options unfiltered = *options;
    unfiltered.filter = (struct filter){0};
    unfiltered.cut_waits = NULL;
    for (const char *const *path = paths; path < paths + count; path++) {
        struct replay *replay;
        if (!input_can_be_read_again(*path))
            continue;
        if (replay_open(&replay, *path, &unfiltered, NULL) == 0)
            find_in(waits, replay);
        replay_close(replay);
    }
}
