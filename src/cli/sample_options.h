/* The options that say how to sample. Their offsets count from a sample_options. */
#pragma once

#include "cli/command.h"
#include "record/options.h"

extern const struct cli_option sample_option_table[];
extern const struct refused_option sample_refused_table[];
