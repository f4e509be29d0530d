/* Which samples a user asked for. A sample must pass every part that is set; all zero passes all.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/vec.h"
#include "support/intern.h"

/* Texts as typed, each a name or several with commas between. */
struct name_list {
    VEC(const char *) texts;
};

enum time_base {
    TIME_CLOCK,        /* ns on the recording's clock, as `script` shows it */
    TIME_ELAPSED,      /* ns after the first sample */
    TIME_FRACTION,     /* billionths of the time from the first sample to the last */
    TIME_DATED,        /* ns since 1970 */
    TIME_OF_LOCAL_DAY, /* ns since a midnight */
    TIME_OF_UTC_DAY,
};

struct time_point {
    enum time_base base;
    uint64_t value;
};

static inline bool time_point_is_of_day(struct time_point point)
{
    return point.base >= TIME_DATED;
}

struct time_range {
    struct time_point from, to;
};

struct time_ranges {
    VEC(struct time_range) ranges;
};

struct filter {
    struct name_list comms, regions;
    struct map pids, tids; /* sets */
    struct cpus *cpus;
    struct time_ranges times;
    double slowest; /* the percentage of each region's calls to keep, or 0 */

    /* For replay/field_reader.h, or NULL: a condition on fields, and a field to weigh by. */
    const char *fields, *weight;
    uint64_t min_wait_ns;
    struct name_list excluded; /* functions, anywhere on the stack */

    /* These look at the sampled frame. */
    struct name_list dsos, symbols, srclines;
    const char *symbol_part;
};

/* A name may itself hold commas. */
bool name_list_has(const struct name_list *list, const char *name);

/* How much of a demangled name is left without the mark of a compiler's piece or copy, or of a
 * version: solve.cold, solve.isra.0 and solve@V2 are all solve. The stub solve@plt is not. */
size_t original_name_length(const char *name);

/* Adds "1,2,3" to a set. */
int id_set_parse(struct map *set, const char *text, struct tacho_error *error);

/* Adds ranges with spaces between: perf's "SECONDS,SECONDS", "10%-20%" and "10%/2", or times with
 * a unit, "200ms,1.5s", which count from the first sample; or times of day. One of those
 * alone is its whole minute or second. */
int time_ranges_parse(struct time_ranges *times, const char *text, struct tacho_error *error);

/* Whether time_ranges_hold() needs `first` and `last`. */
bool time_ranges_are_relative(const struct time_ranges *times);
bool time_ranges_hold(const struct time_ranges *times, uint64_t time, uint64_t first,
                      uint64_t last);

/* Moves `from` to the next part of a stretch that lies within the ranges, and gives that part's
 * end. With none left, both are `end`. */
uint64_t time_ranges_next_part(const struct time_ranges *times, uint64_t *from, uint64_t end,
                               uint64_t first, uint64_t last);

/* Fails if the filter asks for regions, and one of them is not among these `names`. */
int filter_check_regions(const struct filter *filter, const struct interner *names,
                         struct tacho_error *error);

struct code_names {
    const char *dso, *dso_path, *symbol;
    const char *file; /* or NULL */
    unsigned line;
};

/* At whose a sample is, or at where or when it was taken. */
bool filter_looks_at_origin(const struct filter *filter);

/* Moves the names and ids of threads, and the names of binaries and functions into a filter of
 * their own. */
struct filter filter_take_names(struct filter *filter);

bool filter_takes_thread(const struct filter *filter, uint32_t pid, uint32_t tid, uint32_t cpu,
                         const char *comm);

bool filter_looks_at_symbols(const struct filter *filter);
bool filter_excludes(const struct filter *filter, const char *symbol);
bool filter_looks_at_code(const struct filter *filter);
bool filter_takes_code(const struct filter *filter, const struct code_names *code);
