/* Where a recording goes: a stream, or a new file that takes its name only once the run has begun.
 * No file that was there before is ever written to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "support/notes.h"

struct destination {
    int fd;
    bool is_stream; /* a pipe or a device */
    bool is_standard_output;
    char *name;        /* for people */
    char *path;        /* of a file, past any links */
    char *temporary;   /* its name until it is committed */
    uint64_t found_ns; /* in CLOCK_REALTIME */
    bool is_elsewhere; /* than was asked: `name` says where */
    bool is_hidden;    /* its temporary name starts with a dot */
    bool moved_previous, moved_old;
};

/* "-" is standard output. Creates nothing, but waits for the reader of a FIFO. Close it even if
 * this fails. */
int destination_find(struct destination *destination, const char *path, struct tacho_error *error);

/* For a path that is known to be no stream. */
int destination_find_hidden(struct destination *destination, const char *path,
                            struct tacho_error *error);

int destination_create(struct destination *destination, struct tacho_error *error);

/* Moves the previous recording to PATH.old, that one to PATH.older, and the new one to PATH. If
 * another run has PATH, the new one goes to PATH.PID. If nothing can be moved, it keeps its
 * temporary name, and a note says so. */
void destination_commit(struct destination *destination, struct notes *notes);

/* Gives the file, committed or not, another name. -EBUSY if that is taken. */
int destination_rename(struct destination *destination, const char *path);

/* Removes the file, committed or not. */
void destination_remove(struct destination *destination);

enum recording_worth {
    RECORDING_GOOD,   /* PATH.older goes */
    RECORDING_SLIGHT, /* the next one may replace it, rather than move it on a good one */
    RECORDING_VOID,   /* the earlier ones get their names back */
};

/* At the end of the run. False if the new recording is gone. */
bool destination_settle(struct destination *destination, enum recording_worth worth);

/* Removes a file that was not committed. */
void destination_close(struct destination *destination);
