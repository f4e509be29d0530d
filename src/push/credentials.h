/* What a server is to know its client by: a token, or USER:PASSWORD. No message ever holds them. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define CREDENTIALS_VARIABLE "TACHO_PUSH_CREDENTIALS"

/* One line, as people save it. */
int credentials_parse(char **credentials, const char *bytes, size_t size,
                      struct tacho_error *error);

/* From the file, or if that is NULL from the environment; NULL if there are none. Either way the
 * variable is gone afterwards, from /proc/PID/environ too. */
int credentials_take(char **credentials, const char *path, struct tacho_error *error);

/* Overwrites and frees them. */
void credentials_forget(char **credentials);
