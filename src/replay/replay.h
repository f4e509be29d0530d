/* Plays a recording back: keeps its threads, mappings and regions as they were at each moment, and
 * hands out the samples that a filter takes. */
#pragma once

#include "perfdata/extras.h"
#include "perfdata/joined.h"
#include "replay/filter.h"
#include "replay/regions.h"
#include "replay/tasks.h"
#include "replay/waits.h"
#include "stack/walker.h"

struct replay_options {
    struct filter filter; /* but for the parts that look at code */
    const char *symfs, *kallsyms;
    enum wait_reading waits;
    bool wakers;                       /* tell who ended each wait; not with WAITS_AS_RECORDED */
    const struct cut_waits *cut_waits; /* or NULL; see replay/windows.h */
    bool force;
    bool shows_interpreter; /* its own frames, beside those of the functions that it runs */
    bool names_as_perf;     /* see struct binaries_options */
    bool names_first; /* samples will be named as they come, so look ahead for names if need be */

    /* Unless NULL, hears of each cgroup that the recording names. */
    void (*on_cgroup)(void *context, const struct cgroup_record *cgroup);
    void *cgroup_context;
};

/* A sample that read a group of counters comes once for each that had moved. */
struct replayed_sample {
    const struct sample *sample;
    const struct recorded_event *event;
    uint32_t event_number;
    uint64_t period;
    bool starts_record; /* it is the first that its record gives */
    uint32_t thread;    /* for replay_thread() */
    uint32_t region;    /* a path in replay_regions(), or NO_REGION */

    /* In a recording with waits. */
    enum sched_state state;
    uint64_t start; /* of a stretch of time, however the filter cuts it; else the sample's time */
    bool is_unsampled;      /* it stands for CPU time that has no samples */
    struct whole_wait wait; /* its waker is that of a blocked thread, if asked for */
};

/* What is known of the whole recording so far. */
struct replay_summary {
    const char *name;                   /* for messages */
    const char *host, *command, *cpu;   /* or NULL */
    uint32_t rank, ranks;               /* or NO_RANK */
    uint64_t first_sample, last_sample; /* a wait counts from its start */
    struct extra_span span;             /* of the run; or else the same as those */
    uint64_t samples;                   /* before filtering */
    uint64_t lost;                      /* samples and other records */
    bool is_window;                     /* or a snapshot */
};

struct replay;

/* `options` must outlive it. Close it even if this fails. */
int replay_open(struct replay **opened, const char *path, const struct replay_options *options,
                struct tacho_error *error);

/* The same for an input that has not been read yet, which it takes over. */
int replay_open_input(struct replay **opened, struct input input,
                      const struct replay_options *options, struct tacho_error *error);

/* The same for several windows of one run. */
int replay_open_windows(struct replay **opened, const struct run_files *run,
                        const struct replay_options *options, struct tacho_error *error);

/* The same for any source, which it takes over. Some filters need one that can rewind. */
int replay_open_source(struct replay **opened, struct record_source *source,
                       const struct replay_options *options, struct tacho_error *error);

void replay_close(struct replay *replay);

/* Closes it, but gives the caller its binaries, or NULL if it had none yet. */
struct binaries *replay_close_keeping_binaries(struct replay *replay);

/* Gives 1 and a sample that holds until the next call, or 0 at the end. A running recorder may
 * have none just now: that is -EAGAIN. */
int replay_next(struct replay *replay, const struct replayed_sample **sample,
                struct tacho_error *error);

/* Of the sample last given. */
const struct chain *replay_frames(struct replay *replay, enum walk_reach reach);

/* Of the sample last given: moves `from`, which starts as its start, to the next part of it that
 * the filter takes, and gives that part's end. Both come to its time in the end. */
uint64_t replay_next_part(const struct replay *replay, uint64_t *from);

/* As of the sample last given. */
const struct wait_reader *replay_waits(const struct replay *replay);

/* Tells of each call of a region as it ends, and of those never left as their thread ends. */
void replay_watch_calls(struct replay *replay,
                        void (*on_call)(void *context, const struct region_call *call),
                        void *context);

/* Tells of each of the kernel's records that is no sample, once it has taken effect. */
typedef void sideband_watcher(void *context, const struct timed_record *record);
void replay_watch_sideband(struct replay *replay, sideband_watcher *watcher, void *context);

struct replay_summary replay_summary(const struct replay *replay);
const struct header *replay_header(const struct replay *replay);
const struct filter *replay_filter(const struct replay *replay);
const struct regions *replay_regions(const struct replay *replay);
const struct named_thread *replay_thread(const struct replay *replay, uint32_t number);
const struct interner *replay_threads(const struct replay *replay); /* of those */
uint32_t replay_thread_number(struct replay *replay, uint32_t pid, uint32_t tid);

/* When the gate first closed between the time that was last asked about and this one; or 0. */
uint64_t replay_passes_gate_closing(struct replay *replay, uint64_t time_ns);

/* As of that time: when the gate last opened, or else the window began. 0 if unknown. */
uint64_t replay_watched_since(const struct replay *replay);

/* These are there from the first sample on, and at the end. */
struct binaries *replay_binaries(const struct replay *replay);
struct spaces *replay_spaces(const struct replay *replay);
const struct interner *replay_locations(const struct replay *replay);

/* Complete after the last sample. The caller may add its own. */
struct notes *replay_notes(struct replay *replay);

/* After the last sample: the CPU time that has none, with a thread and a region to stand for it.
 * False if there was none, or if a filter asks whose it was, where or when, which nobody knows. */
bool replay_unsampled(struct replay *replay, struct extra_unsampled *unsampled, uint32_t *thread,
                      uint32_t *region);

/* From 0 to 1; negative if there is no telling. */
double replay_progress(const struct replay *replay);

/* When tacho records to a pipe, the names of the functions follow the samples. */
bool replay_names_come_last(const struct replay *replay);

/* Printable lines of comment, as from `perf report --header`. The caller frees them. */
char *replay_describe(const struct replay *replay);

/* Notes that every reader of samples has a use for. */
void note_emptiness(struct notes *notes, uint64_t samples_recorded, uint64_t samples_taken);
void note_no_cpus(struct notes *notes);
