/* All that can be said of a plan before it runs. */
#pragma once

#include "event/plan.h"
#include "event/privilege.h"
#include "event/vendor.h"
#include "inspect/access.h"
#include "inspect/event_text.h"
#include "support/notes.h"

struct explained_event {
    const struct planned_event *planned;
    const struct event *event; /* NULL if the planner added it */
    char *text;                /* that needs no catalog */
    struct decoded_config config;
    VEC(char *) names; /* of its encoding */
    char *description; /* or NULL */
    struct need need;
    enum access access; /* on a live machine */
};

struct explained_group {
    VEC(struct explained_event) events;
};

/* It points into the plan, the events and the machine. */
struct explanation {
    struct machine *machine;
    const struct plan *plan;
    VEC(struct explained_group) groups;
    struct notes notes;
};

void explanation_make(struct explanation *explanation, const struct plan *plan,
                      const struct event_list *list, struct machine *machine,
                      struct vendor_names *vendor);
void explanation_free(struct explanation *explanation);
