/* The options that every measuring command shares. Their offsets count from a run_options. */
#pragma once

#include "cli/command.h"
#include "run/target/options.h"

extern const struct cli_option target_option_table[];           /* -p, -t, -a, -C, -G... */
extern const struct cli_option target_without_i_option_table[]; /* where -i is the input */
extern const struct cli_option gate_option_table[];             /* -D, --prctl, --control */

/* Takes the words after the options as the command, and checks that the options fit together. */
int run_options_finish(struct run_options *options, char **words, struct tacho_error *error);
