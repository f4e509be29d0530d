#include "region/company.h"

#include <sys/resource.h>
#include <sys/single_threaded.h>

/* The kernel adds up a running thread's time only at ticks, but its page faults at once. */
enum { LEAST_NS_OF_FAULT = 250 };

enum { LEAST_NS = 100 * NS_PER_US, LEAST_PERCENT = 5 };

static int64_t cpu_ns(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * (int64_t)NS_PER_S +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * (int64_t)NS_PER_US;
}

struct others_usage company_usage(void)
{
    struct rusage all, own;
    if (__libc_single_threaded || getrusage(RUSAGE_SELF, &all) < 0 ||
        getrusage(RUSAGE_THREAD, &own) < 0)
        return (struct others_usage){0};
    return (struct others_usage){cpu_ns(&all) - cpu_ns(&own), all.ru_minflt - own.ru_minflt};
}

void company_add_call(struct region_record *record, struct others_usage before, uint64_t wall_ns)
{
    struct others_usage now = company_usage();
    int64_t busy_ns =
        MAX(now.cpu_ns - before.cpu_ns, (now.faults - before.faults) * LEAST_NS_OF_FAULT);
    struct region_company *company = &record->company;
    STORE(company->others_ns, company->others_ns + (uint64_t)MAX(busy_ns, 0));
    STORE(company->watched_ns, company->watched_ns + wall_ns);
    company->next_watch_ns = record->tallies[0].inclusive.raw - wall_ns + NS_PER_MS;
}

bool company_matters(const struct region_record *record)
{
    uint64_t others_ns = LOAD(record->company.others_ns);
    return others_ns >= LEAST_NS &&
           others_ns >= LOAD(record->company.watched_ns) / 100 * LEAST_PERCENT;
}
