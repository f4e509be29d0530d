/* The event that tells who woke a thread. It fires in the waker, which may be any thread of the
 * machine, so it is opened on every CPU, and a filter spares the threads that are not followed. */
#pragma once

#include "record/request.h"
#include "record/ring.h"
#include "run/target/gate.h"
#include "run/target/run.h"

/* Makes the event, with stacks like those of the waits. `wakee_at` is where its data has the id of
 * the woken thread. */
int wakeup_event_make(struct sampled_event *event, uint32_t *wakee_at,
                      const struct sampled_event *waits, struct machine *machine,
                      struct tacho_error *error);

/* For the threads of these sites. It adds to the list even if it fails. */
int wakeup_event_open(struct encoding *encoding, struct machine *machine,
                      const struct run_sites *sites, struct rings *rings, struct fd_list *list,
                      struct tacho_error *error);
