#include "profile/facts.h"

static const struct fact_words {
    enum sample_fact fact;
    const char *name;
    const char *script_field; /* that carries it, or NULL */
} words[] = {
    {FACT_TIME, "times", "time"},     {FACT_COMM, "names of threads", "comm"},
    {FACT_PID, "process ids", "pid"}, {FACT_TID, "thread ids", "tid"},
    {FACT_CPU, "CPU numbers", "cpu"}, {FACT_DSO, "names of binaries", "dso"},
    {FACT_LINE, "lines", "srcline"},  {FACT_ADDRESS, "instructions", NULL},
    {FACT_REGION, "regions", NULL},   {FACT_FIELDS, "fields of tracepoints", NULL},
};

static const struct profile_recording *first_without(const struct profile *profile,
                                                     enum sample_fact fact)
{
    VEC_EACH(recording, &profile->recordings)
        if (recording->lacks & fact)
            return recording;
    return NULL;
}

bool profile_knows(const struct profile *profile, enum sample_fact fact)
{
    return !first_without(profile, fact);
}

static int refuse(const struct profile_recording *recording, const struct fact_need *need,
                  struct tacho_error *error)
{
    const struct fact_words *fact = words;
    while (fact->fact != need->fact)
        fact++;
    error_describe(error, -ENODATA, "%s has no %s, which %s needs", recording->path, fact->name,
                   need->option);
    if (fact->script_field)
        error_remedy(error, "Use the perf.data that it was made of, or `perf script -F +%s`.",
                     fact->script_field);
    else
        error_remedy(error, "Use the perf.data that it was made of.");
    return -ENODATA;
}

int profile_check_facts(const struct profile *profile, const struct fact_need *needs, size_t count,
                        struct tacho_error *error)
{
    for (const struct fact_need *need = needs; need < needs + count; need++)
        if (need->applies && !profile_knows(profile, need->fact))
            return refuse(first_without(profile, need->fact), need, error);
    return 0;
}

bool profile_knows_counts(const struct profile *profile)
{
    VEC_EACH(event, &profile->events)
        if (event->weight.samples && event->lacks_counts)
            return false;
    return true;
}

bool profile_knows_periods(const struct profile *profile)
{
    VEC_EACH(event, &profile->events)
        if (event->weight.samples && event->lacks_periods)
            return false;
    return true;
}

int profile_check_units(const struct profile *profile, struct tacho_error *error)
{
    VEC_EACH(event, &profile->events) {
        if (!event->has_periods || !event->lacks_periods)
            continue;
        error_describe(error, -EINVAL,
                       "only some of the files give the periods of %s, so they cannot be added up",
                       event->name);
        error_remedy(error, "Report on each by itself, or compare them with `tacho diff`.");
        return -EINVAL;
    }
    return 0;
}
