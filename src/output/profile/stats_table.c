#include "output/profile/stats_table.h"

#include "output/term/table.h"
#include "profile/facts.h"
#include "support/numbers.h"

void stats_print(const struct profile *profile, const struct terminal *terminal)
{
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "Samples");
    table_column(&table, COLUMN_NUMBER, "Period");
    table_column(&table, COLUMN_TEXT, "");
    table_column(&table, COLUMN_NAME, "Event");
    VEC_EACH(event, &profile->events) {
        table_text(&table,
                   event->lacks_counts ? UNKNOWN_NAME : format_count(event->weight.samples).text);
        table_text(&table,
                   event->lacks_periods ? UNKNOWN_NAME : format_count(event->weight.period).text);
        table_text(&table, period_unit(event));
        table_text(&table, event->name);
    }
    table_print(&table, terminal);
    table_free(&table);
    if (profile_knows_counts(profile) && profile_knows(profile, FACT_LOSSES))
        fprintf(terminal->stream, "\n%s, %s lost\n",
                format_counted(profile->samples_taken, "sample", "samples").text,
                format_count(profile->lost).text);
}
