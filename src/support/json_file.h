/* Whole JSON documents, to and from files. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

/* A value takes far more memory than text, so both are limited. */
enum { JSON_FILE_MAX_MB = 64, JSON_FILE_MAX_MILLION_VALUES = 4 };

/* Reads a file or a pipe, which may start with a byte order mark. The message of a failure names
 * the file, and the line and column of a syntax error. */
int json_file_read(json_t **document, const char *path, struct tacho_error *error);

/* The document as text, for the caller to free. Releases it. */
char *json_file_text(json_t *document);

/* Writes the document and releases it. The caller checks the stream for errors. */
void json_file_write(json_t *document, FILE *stream);

/* An integer where the value is whole, and null where it is unknown. */
json_t *json_quantity(double value);

/* These take over `value`, and cannot fail. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);
