#include "perfdata/heading.h"

void heading_keep(struct heading *heading, const struct described_events *events,
                  const struct features *features, const struct extra_start *start)
{
    *heading = (struct heading){events, .start = *start};
    features_copy(&heading->features, features);
    heading->start.host = text_copy(start->host);
    heading->start.command = text_copy(start->command);
}

int heading_give(const struct heading *heading, struct record_sink *sink)
{
    struct features features = {0};
    features_copy(&features, &heading->features);
    int result = sink->begin(sink, heading->events, &features, &heading->start);
    features_free(&features);
    return result;
}

void heading_free(struct heading *heading)
{
    features_free(&heading->features);
    free((char *)heading->start.host);
    free((char *)heading->start.command);
}
