/* Tracepoints, as tracefs describes them. */
#pragma once

#include "base/error.h"
#include "event/machine.h"

/* The text of a file under tracefs's events/, such as "header_page"; for the caller to free. */
int tracefs_read(struct machine *machine, const char *path, char **text, struct tacho_error *error);

/* The format file of "SYSTEM:NAME"; for the caller to free. */
int tracepoint_format(struct machine *machine, const char *tracepoint, char **text,
                      struct tacho_error *error);

struct tracepoint {
    const char *name; /* "SYSTEM:NAME" */
    uint64_t id;
};

/* Those that match two globs, in any letter case. Returns how many, or a negative errno. */
int tracepoints_match(struct machine *machine, const char *system, const char *name,
                      struct arena *arena, struct tracepoint **matches, struct tacho_error *error);
