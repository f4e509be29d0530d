/* The views of a profile, as a table. To add one, write it, give it a row in views.c, and give
 * `tacho report` the option that asks for it. */
#pragma once

#include "output/profile/perf_report.h"
#include "profile/builder.h"
#include "profile/ranking.h"

#define VIEW_FORMATS "table|json|csv|folded|html|svg|pprof|firefox"

enum view_format {
    VIEW_AS_TABLE,
    VIEW_AS_JSON,
    VIEW_AS_CSV,
    VIEW_AS_FOLDED,
    VIEW_AS_HTML, /* from here on, they are not for a terminal */
    VIEW_AS_SVG,
    VIEW_AS_PPROF,
    VIEW_AS_FIREFOX,
    VIEW_FORMAT_COUNT,
};

#define PERF_VIEW "--stdio"

/* What a view needs of the profile. */
enum view_need {
    NEEDS_RANKING = 1 << 0, /* and so no stacks are kept */
    NEEDS_ONLY_COUNTS = 1 << 1,
    NEEDS_LINES = 1 << 2,
    NEEDS_TIMELINE = 1 << 3,
    NEEDS_ONE_EVENT = 1 << 4, /* it leaves the others out */
    NEEDS_ADDRESSES = 1 << 5,
    NEEDS_BRANCHES = 1 << 6,   /* and no stacks */
    NEEDS_ALL_EVENTS = 1 << 7, /* as a ranking does */
};

/* The options that it has a use for. */
enum view_use {
    USES_WEIGHTS = 1 << 0, /* -n and --show-total-period */
    USES_SHARES = 1 << 1,  /* --no-children and --percent-limit */
    USES_CHILDREN = 1 << 2,
    USES_SORT = 1 << 3,
    USES_EVENT = 1 << 4,
    USES_WAITS = 1 << 5, /* --wakers; and it shows wall time, where a recording has that */
};

/* What the user asked of a view. */
struct view_request {
    enum view_format format;
    const char *separator;
    const char *event, *function; /* as typed, or NULL */
    const char *symfs;
    struct sort_keys keys;
    uint64_t slice_ns;
    bool by_total, core_types_apart, follows_wakers;
    struct view_options options;
    bool perf_text; /* for tables */
    struct perf_report perf;
};

struct view_input {
    struct view_request request;
    struct profile profile;
    struct naming_options naming;
    struct ranking ranking;
    uint32_t event;
    bool *functions; /* which of the profile's were asked for, or NULL */
};

struct view {
    const char *option; /* that asks for it; NULL where the format alone does */
    unsigned formats;   /* a bit for each */
    unsigned needs, uses;
    void (*write)(struct view_input *input, const struct terminal *out);
    int (*check)(const struct view_input *input, struct tacho_error *error); /* or NULL */
};

/* By its option, such as "--tree top"; or given NULL, the one that a format shows by itself. */
const struct view *view_find(const char *option, enum view_format format);

/* Takes an input with only its request set, and says how to build its profile. */
struct profile_options view_start(const struct view *view, struct view_input *input,
                                  struct naming_options naming, const struct filter *filter);

/* Once the profile is built: finds the event and the functions that were asked for. */
int view_prepare(const struct view *view, struct view_input *input, struct tacho_error *error);

void view_input_free(struct view_input *input);
