/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS]. */
#pragma once

#include "event/event.h"
#include "event/syntax.h"

bool breakpoint_is_written(const char *head);

/* Sets `modifiers` to what follows the access, if anything does. */
int breakpoint_parse(const struct event_source *source, struct token head,
                     struct perf_event_attr *attr, struct token *modifiers);

/* "r", "w", "rw" or "x". */
const char *breakpoint_access(const struct perf_event_attr *attr);
