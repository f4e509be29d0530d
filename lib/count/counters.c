/* The public face of a counter set. */
#include <dirent.h>
#include <stdio.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include "base/text.h"
#include "count/overflow.h"
#include "count/set.h"

struct tacho_counters {
    struct counter_set *set;
    size_t size;
    const struct bank *shortcut; /* if reading this is all that a read takes */
    struct overflow_watch *watch;
    bool has_baseline;
    struct tacho_reading baseline[];
};

struct sites {
    VEC(struct event_site) list;
};

const char *tacho_version(void)
{
    return TACHO_VERSION_TEXT;
}

/* An older caller's options are shorter. A newer caller's are longer, which is fine as long as it
 * asks for nothing in the part that this version does not know. */
static int take_options(struct tacho_counters_opts *opts, const struct tacho_counters_opts *given,
                        struct tacho_error *error)
{
    const uint64_t known_flags = TACHO_COUNT_CHILDREN | TACHO_REQUIRE_ALL | TACHO_NO_USER_READS |
                                 TACHO_NO_MULTIPLEXING | TACHO_ONE_PACKAGE | TACHO_ONE_CPU;
    *opts = (struct tacho_counters_opts){0};
    if (!given)
        return 0;
    if (given->size < sizeof given->size || given->size > 4096)
        return fail_with(error, -EINVAL, "set opts.size to sizeof (struct tacho_counters_opts)");
    memcpy(opts, given, MIN(given->size, sizeof *opts));
    bool unknown = opts->flags & ~known_flags || (unsigned)opts->target > TACHO_TARGET_CPU;
    for (size_t i = sizeof *opts; i < given->size; i++)
        unknown |= ((const char *)given)[i] != 0;
    if (unknown)
        return fail_with(error, -EOPNOTSUPP, "the options ask for something that libtacho %s lacks",
                         TACHO_VERSION_TEXT);
    if (opts->id < 0)
        return fail_with(error, -EINVAL, "opts.id is %d, which is no thread, process or CPU",
                         opts->id);
    return 0;
}

static int add_threads(struct sites *sites, struct event_site site, pid_t pid,
                       struct tacho_error *error)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return fail_system(error, errno == ENOENT ? -ESRCH : -errno, "cannot count process %d",
                           pid);
    bool room = true;
    uint64_t tid;
    for (const struct dirent *entry; room && (entry = readdir(folder));)
        if (text_to_u64(entry->d_name, &tid)) {
            site.tid = (pid_t)tid;
            room = VEC_TRY_PUSH(&sites->list, site);
        }
    closedir(folder);
    return room ? 0 : fail_no_memory(error);
}

static int find_sites(struct sites *sites, const struct tacho_counters_opts *opts,
                      struct tacho_error *error)
{
    struct event_site site = EVENT_SITE_SELF;
    if (opts->target == TACHO_TARGET_CPU || opts->flags & TACHO_ONE_CPU) {
        site.cpu = opts->target == TACHO_TARGET_CPU ? opts->id : opts->cpu;
        if (site.cpu < 0 || site.cpu >= sysconf(_SC_NPROCESSORS_CONF))
            return fail_with(error, -ENODEV, "this machine has no CPU %d", site.cpu);
    }
    if (opts->target == TACHO_TARGET_CPU) {
        site.tid = -1;
    } else {
        site.tid = opts->id;
        site.inherit = opts->flags & TACHO_COUNT_CHILDREN;
    }
    if (opts->target == TACHO_TARGET_PROCESS)
        return add_threads(sites, site, opts->id ? opts->id : getpid(), error);
    return VEC_TRY_PUSH(&sites->list, site) ? 0 : fail_no_memory(error);
}

static bool counts_just_the_caller(const struct tacho_counters_opts *opts)
{
    return opts->target == TACHO_TARGET_THREAD && (!opts->id || opts->id == gettid()) &&
           !(opts->flags & TACHO_COUNT_CHILDREN);
}

static int check_wishes(const struct tacho_counters_opts *opts, struct tacho_error *error)
{
    if (opts->flags & TACHO_ONE_PACKAGE && opts->target != TACHO_TARGET_CPU)
        return fail_with(error, -EINVAL, "TACHO_ONE_PACKAGE needs TACHO_TARGET_CPU");
    if (opts->flags & TACHO_ONE_CPU &&
        (opts->target == TACHO_TARGET_CPU || !(opts->flags & TACHO_NO_MULTIPLEXING)))
        return fail_with(error, -EINVAL, "counting on one CPU needs a task, and no multiplexing");
    if (!opts->on_overflow != !opts->period_count || (opts->period_count && !opts->periods))
        return fail_with(error, -EINVAL, "overflows need both a handler and periods");
    if (opts->on_overflow && !counts_just_the_caller(opts))
        return fail_with(error, -EOPNOTSUPP,
                         "only a set that counts just the calling thread can interrupt it");
    for (size_t i = 0; i < opts->period_count; i++)
        if (opts->periods[i] > INT64_MAX)
            return fail_with(error, -EINVAL, "a period must be below 2^63");
    return 0;
}

static int check_fit(const struct counter_set *set, struct tacho_error *error)
{
    if (counter_set_fits_at_once(set))
        return 0;
    error_describe(error, -ENOSPC,
                   "the core has too few free counters for these %zu events at once",
                   counter_set_size(set));
    error_remedy(error, "Count fewer at a time, or let them take turns by multiplexing.");
    return -ENOSPC;
}

static int check_events(const struct counter_set *set, bool require_all, struct tacho_error *error)
{
    const struct counter_info *failed = NULL;
    bool any_open = false;
    for (size_t i = 0; i < counter_set_size(set); i++) {
        const struct counter_info *event = counter_set_info(set, i);
        if (event->tool != TOOL_NONE) {
            error_describe(error, -EINVAL, "%s is not a counter: only tacho stat measures it",
                           event->name);
            error_remedy(error, "Count task-clock, or call clock_gettime() or getrusage().");
            return -EINVAL;
        }
        any_open |= event->open;
        failed = failed || !event->failure ? failed : event;
    }
    if (!failed || (any_open && !require_all))
        return 0;
    error_describe(error, failed->failure->code, "cannot count %s: %s", failed->name,
                   failed->failure->message);
    error_remedy(error, "%s", failed->failure->remedy);
    return failed->failure->code;
}

static int open_set(struct counter_set **set, const char *events,
                    const struct tacho_counters_opts *opts, struct tacho_error *error)
{
    struct sites sites = {0};
    int result = find_sites(&sites, opts, error);
    struct counter_set_options options = {.sites = sites.list.at,
                                          .site_count = sites.list.len,
                                          .user_reads = counts_just_the_caller(opts) &&
                                                        !(opts->flags & TACHO_NO_USER_READS),
                                          .one_cpu = opts->flags & TACHO_ONE_CPU,
                                          .one_package = opts->flags & TACHO_ONE_PACKAGE,
                                          .periods = opts->periods,
                                          .period_count = opts->period_count};
    if (result == 0)
        result = counter_set_open_text(set, events, &options, error);
    VEC_FREE(&sites.list);
    result = result ?: check_events(*set, opts->flags & TACHO_REQUIRE_ALL, error);
    return result == 0 && opts->flags & TACHO_NO_MULTIPLEXING ? check_fit(*set, error) : result;
}

int tacho_counters_open(struct tacho_counters **counters, const char *events,
                        const struct tacho_counters_opts *opts, struct tacho_error *error)
{
    *counters = NULL;
    if (!events)
        return fail_with(error, -EINVAL, "no events were given");
    struct tacho_counters_opts options;
    struct counter_set *set = NULL;
    struct overflow_watch *watch = NULL;
    int result = take_options(&options, opts, error) ?: check_wishes(&options, error);
    if (result == 0)
        result = open_set(&set, events, &options, error);
    if (result == 0 && options.on_overflow)
        result = overflow_watch_open(&watch, set, &options, error);
    if (result == 0) {
        size_t size = counter_set_size(set);
        *counters = malloc(sizeof **counters + size * sizeof *(*counters)->baseline);
        if (*counters) {
            **counters = (struct tacho_counters){
                .set = set, .size = size, .shortcut = counter_set_sole_bank(set), .watch = watch};
            /* While nothing counts yet, this takes the page faults of a first read. */
            tacho_counters_read(*counters, (*counters)->baseline, size);
            return 0;
        }
        result = fail_no_memory(error);
    }
    overflow_watch_close(watch);
    counter_set_close(set);
    return result;
}

void tacho_counters_close(struct tacho_counters *counters)
{
    if (!counters)
        return;
    overflow_watch_close(counters->watch);
    counter_set_close(counters->set);
    free(counters);
}

static int switch_counters(struct tacho_counters *counters, bool on)
{
    if (counters->watch)
        overflow_watch_expect(counters->watch, on);
    return counter_set_switch(counters->set, on);
}

int tacho_counters_start(struct tacho_counters *counters)
{
    return switch_counters(counters, true);
}

int tacho_counters_stop(struct tacho_counters *counters)
{
    return switch_counters(counters, false);
}

/* The kernel's own reset keeps the times, and the counts of children that have exited. */
int tacho_counters_reset(struct tacho_counters *counters)
{
    counters->has_baseline = true;
    counters->shortcut = NULL;
    return counter_set_read(counters->set, counters->baseline);
}

static __attribute__((noinline)) int read_in_full(const struct tacho_counters *counters,
                                                  struct tacho_reading *readings)
{
    const struct bank *bank = counter_set_sole_bank(counters->set);
    int result = bank ? bank_read(bank, readings, counters->size)
                      : counter_set_read(counters->set, readings);
    for (size_t i = 0; counters->has_baseline && i < counters->size; i++)
        readings[i] = tacho_reading_between(&counters->baseline[i], &readings[i]);
    return result;
}

int tacho_counters_read(const struct tacho_counters *counters, struct tacho_reading *readings,
                        size_t count)
{
    if (count < counters->size)
        return -ENOSPC;
    if (likely(counters->shortcut))
        return bank_read(counters->shortcut, readings, counters->size);
    return read_in_full(counters, readings);
}

size_t tacho_counters_size(const struct tacho_counters *counters)
{
    return counters->size;
}

int tacho_counters_describe(const struct tacho_counters *counters, size_t event,
                            struct tacho_event_info *info)
{
    if (event >= counters->size)
        return -ERANGE;
    const struct counter_info *known = counter_set_info(counters->set, event);
    *info = (struct tacho_event_info){.name = known->name,
                                      .unit = known->unit,
                                      .scale = known->scale,
                                      .failure = known->failure,
                                      .path = counter_set_read_path(counters->set, event)};
    return 0;
}

const char *tacho_counters_note(const struct tacho_counters *counters, size_t index)
{
    const struct note *note = counter_set_note(counters->set, index);
    return note ? note->text : NULL;
}
