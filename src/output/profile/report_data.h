/* Reports and diffs for programs to read. docs/report.md lists their fields. */
#pragma once

#include "output/profile/data_rows.h"
#include "output/profile/report_text.h"
#include "profile/diff.h"
#include "profile/ranking.h"

enum { REPORT_SCHEMA = 1 };

/* `event` may be PROFILE_NONE, for all. */
void ranking_write_json(FILE *stream, const struct ranking *ranking, uint32_t event,
                        const struct view_options *options);
void ranking_write_csv(FILE *stream, const struct ranking *ranking, uint32_t event,
                       const struct view_options *options, const char *separator);

json_t *json_key_value(enum sort_key key, struct key_value value);

/* What every document starts with. */
json_t *profile_stats_json(const struct profile *profile);

void stats_write_json(FILE *stream, const struct profile *profile);
void stats_write_csv(FILE *stream, const struct profile *profile, const char *separator);

/* Among the diffs of several recordings with one baseline. Those make an array of documents, or one
 * table whose rows name their file. */
struct diff_place {
    size_t index, count;
};

void diff_write_json(FILE *stream, const struct diff *diff, struct diff_place place,
                     const struct view_options *options);
void diff_write_csv(FILE *stream, const struct diff *diff, struct diff_place place,
                    const struct view_options *options, const char *separator);

/* With the schema and the notes. */
json_t *report_document(const struct notes *notes);
