#include "record/open_calls.h"

#include "support/numbers.h"

enum { NAMED_MAX = 8 };

void open_calls_take(struct open_calls *calls, const struct region_edge *edges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (edges[i].kind == EDGE_GAP)
            calls->has_gap = true;
        else
            calls->of_region[edges[i].region] += edges[i].kind == EDGE_BEGIN ? 1 : -1;
    }
}

void open_calls_add_notes(const struct open_calls *calls, const struct channel *channel,
                          struct notes *notes)
{
    if (calls->has_gap || channel_lost_edges(channel))
        return;
    size_t unclosed = 0;
    for (uint32_t region = 0; region < REGIONS_MAX; region++) {
        if (calls->of_region[region] <= 0 || unclosed++ >= NAMED_MAX)
            continue;
        char name[REGION_NAME_MAX + 1];
        channel_region_name(channel, region, name);
        notes_add_on(
            notes, NOTE_CAVEAT, "unclosed-region", name,
            "Region \"%s\" was left unclosed %s; such a call takes in all the later samples "
            "of its thread.",
            name, format_counted((uint64_t)calls->of_region[region], "time", "times").text);
    }
    if (unclosed > NAMED_MAX)
        notes_add(
            notes, NOTE_CAVEAT, "more-unclosed-regions", "%s left unclosed.",
            format_counted(unclosed - NAMED_MAX, "more region was", "more regions were").text);
}
