/* What tacho stat found, for people. */
#pragma once

#include "output/term/terminal.h"
#include "stat/result/result.h"

/* `subject` says what was measured: a command line, "process 12", "every CPU". */
void stat_table_print(const struct result *result, const char *subject, enum verbosity verbosity,
                      const struct terminal *terminal);

/* The counts of one interval, which ended `at_ns` into the run. */
void stat_table_print_interval(const struct result *interval, uint64_t at_ns,
                               enum verbosity verbosity, const struct terminal *terminal);

/* What is left to say after the last interval: regions, times and notes. */
void stat_table_print_ending(const struct result *result, enum verbosity verbosity,
                             const struct terminal *terminal);
