/* --topdown, --td-level, -M and --metric. The offsets count from a metric_options. */
#pragma once

#include "cli/command.h"
#include "stat/metric/options.h"

extern const struct cli_option metric_option_table[];
