/* Makes tracepoints of the call: and sdt: events in a list. */
#pragma once

#include "event/event.h"
#include "run/target/options.h"
#include "support/notes.h"
#include "uprobe/definitions.h"

#define PROBED_COMMAND_NOT_FOUND (-ENXIO)
#define PROBED_COMMAND_CANNOT_RUN (-ENOEXEC)

/* Fails with -ENOENT or -EINVAL for a probe that cannot be found or placed. One that this user may
 * not define fails when it is opened, like any other event. Close `definitions` in any case. */
int probe_events_define(struct uprobe_definitions **definitions, struct event_list *list,
                        const struct target_options *target, struct machine *machine,
                        struct tacho_error *error);

void probe_events_add_notes(const struct event_list *list, struct notes *notes);
