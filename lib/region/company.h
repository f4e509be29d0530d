/* Whether other threads work while one thread is in a region, whose counts then leave theirs out.
 * Finding out takes system calls, so only some calls of the region are watched. */
#pragma once

#include "region/memory.h"

enum { CALLS_ALL_WATCHED = 16 };

/* After those, one call for each millisecond that has been spent in the region. */
static inline bool company_is_due(const struct region_record *record)
{
    return record->calls < CALLS_ALL_WATCHED ||
           record->tallies[0].inclusive.raw >= record->company.next_watch_ns;
}

/* What the process's other threads, alive or not, have used so far. */
struct others_usage {
    int64_t cpu_ns, faults;
};

struct others_usage company_usage(void);

/* At the end of a watched call. */
void company_add_call(struct region_record *record, struct others_usage before, uint64_t wall_ns);

/* Whether they worked for long enough to matter. */
bool company_matters(const struct region_record *record);
