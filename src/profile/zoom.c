#include "profile/zoom.h"

#include "base/text.h"
#include "profile/tree.h"
#include "support/memory.h"

struct row_pattern row_pattern_of(const struct sort_keys *keys, const struct key_value *values)
{
    struct row_pattern pattern = {.keys = *keys};
    for (size_t i = 0; i < keys->len; i++)
        pattern.values[i] =
            (struct key_value){values[i].text ? text_copy(values[i].text) : NULL, values[i].number};
    return pattern;
}

static bool values_equal(struct key_value a, struct key_value b)
{
    return a.number == b.number && text_equal(a.text ?: "", b.text ?: "");
}

static bool tally_has_value(const struct profile *profile, struct profile_tally tally,
                            enum sort_key key, struct key_value value)
{
    while (!values_equal(ranking_tally_value(profile, &tally, key), value))
        if (key != SORT_REGION || tally.region == PROFILE_NONE ||
            (tally.region = profile->regions.at[tally.region].parent) == PROFILE_NONE)
            return false;
    return true;
}

bool row_pattern_has_tally(const struct row_pattern *pattern, const struct profile *profile,
                           const struct profile_tally *tally)
{
    for (size_t i = 0; i < pattern->keys.len; i++)
        if (!ranking_goes_by_frame(pattern->keys.at[i]) &&
            !tally_has_value(profile, *tally, pattern->keys.at[i], pattern->values[i]))
            return false;
    return true;
}

bool *row_pattern_frames(const struct row_pattern *pattern, const struct profile *profile)
{
    bool *fits = NULL;
    for (size_t i = 0; i < pattern->keys.len; i++) {
        enum sort_key key = pattern->keys.at[i];
        if (!ranking_goes_by_frame(key))
            continue;
        fits = fits ?: memset(allocate(profile->frames.len, sizeof *fits), 1, profile->frames.len);
        for (uint32_t frame = 0; frame < profile->frames.len; frame++)
            fits[frame] &=
                values_equal(ranking_frame_value(profile, frame, key), pattern->values[i]);
    }
    return fits;
}

void row_pattern_free(struct row_pattern *pattern)
{
    for (size_t i = 0; i < pattern->keys.len; i++)
        free((char *)pattern->values[i].text);
}

static void narrow(struct zoom *zoom, const struct row_pattern *pattern)
{
    const struct profile *profile = zoom->profile;
    bool *fits = row_pattern_frames(pattern, profile);
    size_t kept = 0;
    VEC_EACH(number, &zoom->tallies) {
        const struct profile_tally *tally = &profile->tallies.at[*number];
        if ((!fits || fits[profile->stacks.at[tally->stack].frames[0]]) &&
            row_pattern_has_tally(pattern, profile, tally))
            zoom->tallies.at[kept++] = *number;
    }
    zoom->tallies.len = kept;
    free(fits);
}

void zoom_update(struct zoom *zoom)
{
    const struct profile *profile = zoom->profile;
    VEC_RESERVE(&zoom->tallies, profile->tallies.len);
    zoom->tallies.len = 0;
    for (uint32_t i = 0; i < profile->tallies.len; i++)
        if (profile->tallies.at[i].event == zoom->event)
            zoom->tallies.at[zoom->tallies.len++] = i;
    VEC_EACH(pattern, &zoom->levels)
        narrow(zoom, pattern);
    zoom->whole = (struct weight){0};
    if (zoom->levels.len)
        VEC_EACH(number, &zoom->tallies)
            weight_add(&zoom->whole, profile->tallies.at[*number].weight);
    else if (zoom->event < profile->events.len)
        zoom->whole = profile->events.at[zoom->event].weight;

    uint32_t *first_alike = tree_first_alike(profile);
    free(zoom->function_of_frame);
    zoom->function_of_frame = allocate(profile->frames.len, sizeof *zoom->function_of_frame);
    for (size_t frame = 0; frame < profile->frames.len; frame++)
        zoom->function_of_frame[frame] = first_alike[profile->frames.at[frame].function];
    free(first_alike);
}

void zoom_free(struct zoom *zoom)
{
    VEC_EACH(pattern, &zoom->levels)
        row_pattern_free(pattern);
    VEC_FREE(&zoom->levels);
    VEC_FREE(&zoom->tallies);
    free(zoom->function_of_frame);
}
