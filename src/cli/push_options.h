/* The options that send a recorder's windows to a server. */
#pragma once

#include "cli/command.h"
#include "push/pusher.h"
#include "record/options.h"
#include "run/target/options.h"

/* Its offsets are those of a struct push_options. */
extern const struct cli_option push_option_table[];

/* Once all are parsed: fills in what they imply. Returns why they do not go together, or NULL. */
const char *push_options_finish(struct push_options *options, struct sample_options *sample,
                                const struct target_options *target);
