/* Plays a recording back: keeps its threads, mappings and regions as they were at each moment, and
 * hands out the samples that a filter takes. */
#pragma once

#include "perfdata/reader.h"
#include "replay/carried.h"
#include "replay/survey.h"
#include "replay/tasks.h"
#include "stack/chain.h"

#define NO_CPUS_NOTE "Samples do not say which CPU they are from; record with --sample-cpu."

struct replay_options {
    struct filter filter; /* but for the parts that look at code */
    const char *symfs, *kallsyms;
    bool force;
    bool names_first; /* samples will be named as they come, so look ahead for names if need be */
};

/* A sample that read a group of counters comes once for each that had moved. */
struct replayed_sample {
    const struct sample *sample;
    const struct recorded_event *event;
    uint32_t event_number;
    uint64_t period;
    bool starts_record; /* it is the first that its record gives */
    uint32_t thread;    /* in `tasks` */
    uint32_t region;    /* a path in `regions`, or NO_REGION */
};

struct losses {
    uint64_t records;        /* as the kernel told while recording */
    uint64_t records_at_end; /* the same, as perf read them afterwards */
    uint64_t by_hardware;
    uint64_t throttles;
};

struct replay {
    const struct replay_options *options;
    struct reader reader;
    struct survey survey;
    struct tasks tasks;
    struct regions regions;
    struct binaries *binaries;
    struct listed_files listed_files;
    struct chain_maker chains;

    char *host, *command; /* from tacho's own start record, or NULL */
    uint32_t rank, ranks;
    bool is_unfinished;
    struct notes notes; /* complete after the last sample */
    struct losses losses;

    uint64_t now, first_sample, last_sample;
    uint64_t samples_seen, samples_taken;

    struct sample sample;
    struct replayed_sample current;
    bool is_taken;
    uint64_t next_counter;
    struct map last_counts;
};

/* `options` must outlive it. Close it even if this fails. */
int replay_open(struct replay **opened, const char *path, const struct replay_options *options,
                struct tacho_error *error);

/* Frees `binaries` too, unless the caller has taken them and left NULL. */
void replay_close(struct replay *replay);

/* Gives 1 and a sample that holds until the next call, or 0 at the end. */
int replay_next(struct replay *replay, const struct replayed_sample **sample,
                struct tacho_error *error);

/* Says why there is nothing to show, if there is not. */
void note_emptiness(struct notes *notes, uint64_t samples_recorded, uint64_t samples_taken);

/* Printable lines of comment, as from `perf report --header`. The caller frees them. */
char *replay_describe(const struct replay *replay);

/* When tacho records to a pipe, the names of the functions follow the samples. */
static inline bool replay_names_come_last(const struct replay *replay)
{
    return replay->reader.is_pipe && replay->command;
}

/* Of the sample last given. */
static inline const struct chain *replay_chain(struct replay *replay, bool callers)
{
    return chain_make(&replay->chains, &replay->current.event->attr, &replay->sample, callers);
}

static inline uint64_t losses_total(const struct losses *losses)
{
    return MAX(losses->records, losses->records_at_end) + losses->by_hardware;
}
