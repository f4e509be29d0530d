/* The options of the commands that read recordings: report, annotate, script and diff. */
#pragma once

#include "cli/command.h"
#include "output/profile/report_text.h"
#include "profile/load.h"
#include "support/output_file.h"

#define DEFAULT_RECORDING "perf.data"

/* The recording to read if none is named. */
const char *default_input(void);
#define LIMIT_UNSET (-1.0)

struct reading_options {
    struct replay_options replay;
    bool no_inlines, full_names;
};

extern const struct cli_option filter_option_table[], symbol_option_table[];
extern const struct refused_option refused_reading_options[];

/* Those, among a command's groups, for the struct reading_options at an offset in its settings. */
/* clang-format off */
#define READING_OPTION_GROUPS(at)                                  \
    {"Filters", filter_option_table, at, refused_reading_options}, \
    {"Symbols", symbol_option_table, at, NULL}
/* clang-format on */

/* For the letters -c and -C, which perf gives different meanings in different commands. */
option_parser parse_names;   /* struct name_list */
option_parser parse_cpu_set; /* struct cpus * */

option_parser parse_id_set; /* struct map */
option_parser parse_times;  /* struct time_ranges */
option_parser parse_sort;   /* struct sort_keys */

/* Checks what can be checked before reading. */
int reading_options_check(const struct reading_options *options, struct tacho_error *error);

struct naming_options reading_options_naming(const struct reading_options *options);

/* profile_load(), with progress on a terminal. */
int load_with_progress(struct profile *profile, const char *const *paths, size_t count,
                       struct load_options options, struct tacho_error *error);

/* The last of the endings that a path has; 0 if it has none, or is NULL. */
size_t format_by_ending(const char *path, const char *const *endings, size_t count);

/* Opens -o, or the standard output. Both complain of a failure, and return the exit status. */
int open_results(struct output_file *file, const char *path, bool for_a_program,
                 const char *const *recordings, size_t count);

/* Then prints the notes on the standard error. `status` is that of the work. */
int close_results(struct output_file *file, const struct notes *notes, enum verbosity verbosity,
                  int status, struct tacho_error *error);
