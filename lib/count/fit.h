/* The live half of planning: groups that really run, and as few of them as may be. */
#pragma once

#include "event/plan.h"

/* Whether these events can count at the same time, as one group. */
struct fit_oracle {
    bool (*fits)(const struct fit_oracle *self, const struct planned_event *events, size_t count);
};

/* Rewrites a plan. A group that does not fit is split, between bonds if that is enough, and with a
 * reason added. Lone events of one PMU are packed together, so that one read serves them all.
 * Fails only for want of memory. */
int plan_fit(struct plan *plan, const struct event_list *list, const struct fit_oracle *oracle);

/* The PMU whose counters a group competes for, or NULL. */
const struct pmu *contested_pmu(const struct event_list *list, const struct planned_group *group);

/* Sets passes[i], from 1, for each event of the list, so that no two groups of one pass compete for
 * a PMU. Returns the number of passes, or -ENOMEM. */
int plan_passes(const struct plan *plan, const struct event_list *list, unsigned *passes);
