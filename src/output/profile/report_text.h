/* What the terminal views of a profile share. */
#pragma once

#include "output/term/table.h"
#include "profile/profile.h"
#include "support/numbers.h"

struct view_options {
    bool show_samples, show_period, hide_total, whole_names;
    enum verbosity verbosity;
    double percent_limit; /* rows with a smaller share are left out */
    size_t row_limit;     /* or 0 */
};

/* "2.01 s", "4.56 MB" or a bare number. */
struct number_text format_period(const struct profile_event *event, uint64_t period);

/* "cpu-clock: 2,013 samples, 2.01 s". The caller frees it. */
char *describe_weight(const struct profile_event *event, struct weight weight);

/* The command or the process; and the date and the length, as far as known. The caller frees them.
 */
char *describe_subject(const struct profile *profile);
char *describe_when(const struct profile *profile);

/* What was recorded, and how much of `event` there is: of each, if that is PROFILE_NONE. */
void print_heading(const struct profile *profile, uint32_t event,
                   const struct view_options *options, const struct terminal *terminal);

/* A percentage that stands out more the larger it is. */
enum style share_style(double share);
void share_cell(struct table *table, struct weight part, struct weight whole);

/* The columns Samples and Period, each empty unless it was asked for. */
void add_weight_columns(struct table *table);
void weight_cells(struct table *table, struct weight weight, const struct view_options *options);

/* A function's name, shortened if it would not fit beside `taken` columns. The caller frees it. */
char *shown_name(const char *name, size_t taken, const struct view_options *options,
                 const struct terminal *terminal);

/* Never cuts a name that was asked for whole. */
void print_view(const struct table *table, const struct view_options *options,
                const struct terminal *terminal);

/* Without --percent-limit, a terminal gets a screenful and everything else gets all. */
void limit_rows(struct view_options *view, const struct terminal *terminal);

/* Says how many rows the limits left out, if any. */
void print_omitted(size_t count, const struct view_options *options,
                   const struct terminal *terminal);
