/* The options that say how to sample. Their offsets count from a sample_options. */
#pragma once

#include "cli/command.h"
#include "event/event.h"
#include "record/options.h"

extern const struct cli_option sample_option_table[];
extern const struct refused_option sample_refused_table[];

option_parser parse_frequency;  /* uint64_t */
option_parser parse_stack_mode; /* struct call_graph */
option_parser parse_ring_size;  /* uint64_t */

/* Why the options cannot go together, or NULL. */
const char *sample_options_misfit(const struct sample_options *options);

int sampled_events_check(const struct event_list *list, struct tacho_error *error);
