/* What to say of a name that nothing knows. Each returns the negative errno to fail with. */
#pragma once

#include "event/names.h"
#include "event/syntax.h"

int unknown_event(const struct event_source *source, const struct names *names, struct token name);
int unknown_tracepoint(const struct event_source *source, const struct names *names,
                       struct token name);
int unknown_pmu(const struct event_source *source, const struct names *names, struct token name);
int unknown_term(const struct event_source *source, const struct names *names, struct pmu *pmu,
                 const struct event_term *term);
