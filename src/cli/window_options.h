/* The options that keep a recorder running for good, and what it tells of the files that it writes.
 */
#pragma once

#include "cli/command.h"
#include "output/term/terminal.h"
#include "perfdata/series.h"
#include "record/options.h"

option_parser parse_span; /* uint64_t ns, from 30s or 5m */
option_parser parse_size; /* uint64_t bytes, from 500K or 2G */

/* Its offsets are those of a struct window_options. */
extern const struct cli_option window_option_table[];

/* Once all are parsed: fills in what they imply. Returns why they do not go together, or NULL. */
const char *window_options_finish(struct window_options *options, bool launches_command);

/* Start from one with only the first group set. */
struct window_log {
    enum verbosity verbosity;
    void (*on_window)(void *context,
                      const struct finished_window *window); /* as in series.h; or NULL */
    void *context;

    uint64_t files, samples, bytes, failures;
};

/* A sink that writes PATH.TIMESTAMP files, and tells the log of each. */
struct record_sink *window_sink_new(const struct window_options *options, const char *path,
                                    int compression_level, struct window_log *log);
