/* What the deputy leaves for tacho in a file: a failure or zeros, its notes, the observer's part,
 * and the size of all that. `observer` may be NULL. */
#pragma once

#include "run/probe/observer.h"
#include "support/notes.h"

void probe_report_write(int fd, const struct tacho_error *failure, const struct notes *notes,
                        struct probe_observer *observer);

/* False if there is no whole report. */
bool probe_report_read(int fd, struct tacho_error *failure, struct notes *notes,
                       struct probe_observer *observer);
