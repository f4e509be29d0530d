/* Where tacho stat's results go, and in which form. */
#pragma once

#include <stdio.h>

#include "base/rank.h"
#include "cli/command.h"
#include "output/term/terminal.h"
#include "run/target/options.h"
#include "stat/result/result.h"
#include "support/output_file.h"

enum stat_format { STAT_TABLE, STAT_JSON, STAT_CSV };

struct stat_output {
    enum stat_format format;
    const char *separator, *path;
    bool json_lines, append, summary, no_csv_summary, no_big_num, perf_text;
    uint64_t log_fd;
    enum verbosity verbosity;

    struct output_file file;
    uint64_t intervals; /* written so far */
    int interval_errno; /* why one could not be written, or 0 */
};

/* Its offsets count from a stat_output. */
extern const struct cli_option stat_output_option_table[];

/* Whether the options fit together. */
int stat_output_check(struct stat_output *output, struct tacho_error *error);

/* Before the run, so that an unwritable file is found at once. It may be neither the baseline nor
 * an input of the command: that gives -EINVAL. */
int stat_output_open(struct stat_output *output, const struct rank *rank, const char *baseline,
                     char *const *command, struct tacho_error *error);

/* False once nothing more can be written. */
bool stat_output_interval(struct stat_output *output, const struct result *interval,
                          uint64_t at_ns);
void stat_output_result(struct stat_output *output, const struct result *result,
                        const struct target_options *target);

int stat_output_close(struct stat_output *output, struct tacho_error *error);
