/* Rows for programs, one at a time, as there may be millions. Each is made once, as a JSON object;
 * CSV has the same fields in the same order. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "profile/profile.h"

struct data_rows {
    FILE *stream;
    const char *separator; /* for CSV; NULL for JSON */
    size_t count;
};

/* These take over the objects that they are given. */

/* Writes the document but for its closing brace, and opens its last member, an array. */
struct data_rows json_rows_start(FILE *stream, json_t *document, const char *name);
void json_rows_end(struct data_rows *rows);

/* Writes the example's keys as titles. */
struct data_rows csv_rows_start(FILE *stream, const char *separator, json_t *example);

void data_rows_add(struct data_rows *rows, json_t *row);

json_t *json_count(uint64_t count);
json_t *json_percent(double share);
json_t *json_address(uint64_t address);

/* PREFIX_samples, PREFIX_period and PREFIX_percent. */
void json_put_weight(json_t *object, const char *prefix, struct weight part, struct weight whole);
