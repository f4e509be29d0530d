/* The JSON document of tacho stat, written and read back. docs/compare.md lists its fields. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"
#include "stat/result/result.h"

enum { RESULT_SCHEMA = 1 };

json_t *result_to_json(const struct result *result);

/* The caller checks the stream for errors. */
void result_write_json(const struct result *result, FILE *stream);

/* A document with intervals is written as they come: each of them, and then the rest. `at_ns` is
 * the interval's end. The caller frees the text. */
char *result_interval_json(const struct result *interval, uint64_t at_ns, bool first);
void result_write_json_after_intervals(const struct result *result, FILE *stream);

/* What makes a document of the intervals so far, in case the rest never comes. */
#define RESULT_UNFINISHED_JSON "\n  ],\n  \"unfinished\": true\n}\n"

/* Of a document of tacho merge, takes the job. Leaves out the intervals. On failure there is
 * nothing to free. */
int result_load(struct result *result, const char *path, struct tacho_error *error);

/* Into an empty result, which the caller frees even if this fails. `path` is for messages. */
int result_from_json(struct result *result, const json_t *document, const char *path,
                     struct tacho_error *error);

/* The "events" and "metrics" members of a document, for those who write one line at a time. */
void result_counts_to_json(const struct result_counts *counts, json_t *object);

/* An array of the notes, as every document has. */
json_t *notes_to_json(const struct notes *notes);
