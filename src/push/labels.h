/* The labels by which Pyroscope tells series apart, and their spelling in a request. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct label {
    char *name, *value;
};

/* All zero is empty. */
struct labels {
    VEC(struct label) list;
};

/* Adds a user's NAME=VALUE. Of two with one name, the last stays. */
int labels_parse(struct labels *labels, const char *text, struct tacho_error *error);

/* SERVICE{NAME=VALUE,...}, to be freed. The user's labels win over those that follow from the
 * rest. Without a service, the cgroup gives one; that too may be NULL. */
char *series_name(const struct labels *chosen, const char *host, const char *service,
                  const char *cgroup);

/* A copy with an underscore for all but letters, digits and the characters in `allowed`. */
char *plain_name(const char *text, const char *allowed);

void labels_free(struct labels *labels);
