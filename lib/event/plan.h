/* The planner: a pure function from events and a machine to groups that the kernel will accept. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"

#define PLAN_ADDED SIZE_MAX

struct planned_event {
    struct encoding encoding;
    size_t event; /* its place in the event list; PLAN_ADDED for one that nobody wrote, as slots */

    /* One of several core types. One runs only while the others do not, so scaling each up to its
     * enabled time invents counts. */
    bool core_type;

    bool needs_leader; /* a top-down metric event: it opens only in a group that slots leads */
    unsigned bond;     /* if not 0, a split should keep it with the others of this number */
};

struct planned_group {
    struct planned_event *events; /* the leader first */
    size_t count;
    bool written; /* it comes from braces or from a rule, and is not just a lone event */
};

/* It points into the event list that it was made from. */
struct plan {
    VEC(struct planned_group) groups; /* in opening order */
    VEC(const char *) reasons;        /* a sentence for each change to what was written */
    struct arena arena;
};

int plan_make(struct plan *plan, const struct event_list *list, struct machine *machine,
              struct tacho_error *error);
void plan_free(struct plan *plan);
