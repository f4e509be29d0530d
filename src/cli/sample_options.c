#include "cli/sample_options.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"
#include "perfdata/writer.h"

#define RING_SIZE_LIMIT (UINT64_C(1) << 30)

int parse_frequency(const struct cli_option *option, const char *text, void *field,
                    struct tacho_error *error)
{
    if (!text_equal(text, "max"))
        return parse_count(option, text, field, error);
    *(uint64_t *)field = FREQUENCY_HIGHEST;
    return 0;
}

int parse_stack_mode(const struct cli_option *option UNUSED, const char *text, void *field,
                     struct tacho_error *error)
{
    return call_graph_parse(field, text, error);
}

static int parse_stack_request(const struct cli_option *option, const char *text, void *field,
                               struct tacho_error *error)
{
    struct sample_options *options = field;
    options->stacks_on_request = false;
    return text ? parse_stack_mode(option, text, &options->call_graph, error) : 0;
}

static int parse_branch_filter(const struct cli_option *option UNUSED, const char *text,
                               void *field, struct tacho_error *error)
{
    return branch_filter_parse(field, text ?: "any", error);
}

/* Pages, or bytes with a unit; rounded up to a power of two. */
int parse_ring_size(const struct cli_option *option UNUSED, const char *text, void *field,
                    struct tacho_error *error)
{
    static const char units[] = "BKMG";
    uint64_t page = (uint64_t)getpagesize();
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    uint64_t scale = unit ? UINT64_C(1) << 10 * (unit - units) : page;
    if (!isdigit((unsigned char)*text) || !number || end[unit != NULL])
        return fail_with(error, -EINVAL, "'%s' is neither a number of pages nor a size such as 8M",
                         text);
    if (number > RING_SIZE_LIMIT / scale)
        return fail_with(error, -EINVAL, "a ring holds at most 1G");
    uint64_t size = page;
    while (size < number * scale)
        size *= 2;
    *(uint64_t *)field = size;
    return 0;
}

static int parse_level(const struct cli_option *option UNUSED, const char *text, void *field,
                       struct tacho_error *error)
{
    uint64_t level = DEFAULT_COMPRESSION_LEVEL;
    if (text && *text == '=') /* -z=3 */
        text++;
    if (text && (!text_to_u64(text, &level) || level > COMPRESSION_LEVEL_MAX))
        return fail_with(error, -EINVAL, "'%s' is not a level from 0 to %d", text,
                         COMPRESSION_LEVEL_MAX);
    *(int *)field = (int)level;
    return 0;
}

static int parse_threads(const struct cli_option *option UNUSED, const char *text, void *field,
                         struct tacho_error *error)
{
    uint64_t *threads = field;
    if (text && (!text_to_u64(text, threads) || !*threads || *threads > RECORDER_THREADS_MAX))
        return fail_with(error, -EINVAL, "'%s' is not a number of threads from 1 to %d", text,
                         RECORDER_THREADS_MAX);
    return 0;
}

static int parse_clock(const struct cli_option *option UNUSED, const char *text, void *field UNUSED,
                       struct tacho_error *error)
{
    static const char *const spellings[] = {"mono", "monotonic", "CLOCK_MONOTONIC", "1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(text, spellings[i]) == 0)
            return 0;
    return fail_with(error, -EINVAL, "tacho always uses CLOCK_MONOTONIC, not %s", text);
}

const char *sample_options_misfit(const struct sample_options *options)
{
    enum call_graph_mode mode = options->call_graph.mode;
    if (options->frequency && options->period)
        return "-F and -c cannot go together";
    if (options->user_only && options->kernel_only)
        return "--all-user and --all-kernel cannot go together";
    if (options->min_wait_ns && !options->off_cpu)
        return "--min-wait needs --off-cpu";
    if (options->function_count && (mode == CALL_GRAPH_NONE || mode == CALL_GRAPH_DWARF))
        return "--function needs stacks while recording, which this --call-graph does not give";
    return NULL;
}

int sampled_events_check(const struct event_list *list, struct tacho_error *error)
{
    VEC_EACH(event, &list->events)
        for (const struct event *earlier = list->events.at; earlier < event; earlier++)
            if (text_equal(earlier->name, event->name))
                return fail_with(
                    error, -EINVAL,
                    "%s is given twice: a report would add the two up. Tell them apart with name=",
                    event->name);
    return 0;
}

#define AT(member) offsetof(struct sample_options, member)

const struct cli_option sample_option_table[] = {
    {'F', "freq", "HZ", parse_frequency, AT(frequency),
     "samples a second of each running thread (999), or max"},
    {'c', "count", "N", parse_count, AT(period), "take a sample every N events"},
    {0, "call-graph", "MODE", parse_stack_request, 0,
     "how to get stacks: unwind[,BYTES] (the default), fp[,DEPTH], dwarf[,BYTES], lbr or none"},
    {'g', NULL, NULL, parse_stack_request, 0,
     "record stacks: the default, except under the name perf"},
    {0, "stacks-on-request", NULL, parse_switch, AT(stacks_on_request), NULL},
    {0, "otherwise-freq", "HZ", parse_count, AT(usual_frequency), NULL},
    {0, "off-cpu", NULL, parse_switch, AT(off_cpu),
     "also record where threads wait, how long, and who wakes them"},
    {0, "min-wait", "TIME", parse_duration, AT(min_wait_ns),
     "with --off-cpu, leave out shorter waits: 500us, 10ms"},
    {'b', "branch-any", NULL, parse_branch_filter, AT(branches),
     "record the last branches before each sample"},
    {'j', "branch-filter", "KIND,...", parse_branch_filter, AT(branches),
     "only those of these kinds: any_call, any_ret, call, ind_call, ind_jmp or cond; u or k"},
    {'d', "data", NULL, parse_switch, AT(data), "record each sample's data address"},
    {'W', "weight", NULL, parse_switch, AT(weight), "record each sample's weight"},
    {'R', "raw-samples", NULL, parse_switch, AT(raw), "record each sample's raw data"},
    {0, "switch-events", NULL, parse_switch, AT(switches), "record context switches"},
    {0, "all-user", NULL, parse_switch, AT(user_only), "sample only user code"},
    {0, "all-kernel", NULL, parse_switch, AT(kernel_only), "sample only the kernel"},
    {'m', "mmap-pages", "SIZE", parse_ring_size, AT(ring_size),
     "the ring of each CPU, in pages or as in 8M; by default it suits the rate"},
    {0, "threads", "[N]", parse_threads, AT(threads),
     "how many threads empty the rings, and how many unwind; by default one for every 8 CPUs"},
    {'z', "compression-level", "[N]", parse_level, AT(compression_level),
     "the zstd level, from 1 (the default) to 22; 0 for none"},
    {'B', "no-buildid", NULL, parse_switch, AT(no_names),
     "leave out the names of functions and the table of build ids"},
    {'k', "clockid", "CLOCK", parse_clock, 0, NULL},
    {'N', "no-buildid-cache", NULL, parse_nothing, 0, NULL},
    {'P', "period", NULL, parse_nothing, 0, NULL},
    {'T', "timestamp", NULL, parse_nothing, 0, NULL},
    {0, "sample-cpu", NULL, parse_nothing, 0, "record each sample's CPU, as tacho does anyway"},
    {0, "buildid-mmap", NULL, parse_nothing, 0, NULL},
    {0, "timestamp-boundary", NULL, parse_nothing, 0, NULL},
    {0, "aio", "[N]", parse_nothing, 0, NULL}, /* another thread writes anyway */
    {0, "no-bpf-event", NULL, parse_nothing, 0, NULL},
    {0},
};

#define KEEPS_UP "tacho empties the rings on threads of its own; -m enlarges them."

const struct refused_option sample_refused_table[] = {
    {'I', "intr-regs", NULL},
    {'n', "no-samples", "tacho stat counts without sampling."},
    {'r', "realtime", KEEPS_UP},
    {'s', "stat", "tacho stat --per-thread counts for each thread."},
    {'S', "snapshot", "--last keeps the latest samples, and writes them at SIGUSR2."},
    {'u', "uid", "Use -p \"$(pgrep -u USER)\"."},
    {0, "affinity", KEEPS_UP},
    {0, "all-cgroups", "Choose cgroups with -G."},
    {0, "aux-sample", NULL},
    {0, "buildid-all", "The recording has the build id of every binary that was sampled."},
    {0, "code-page-size", NULL},
    {0, "data-page-size", NULL},
    {0, "debuginfod", "Set DEBUGINFOD_URLS."},
    {0, "dry-run", "tacho explain -e EVENTS shows how events are encoded and grouped."},
    {0, "exclude-perf", NULL},
    {0, "group", "Write the events in braces: -e '{cycles,instructions}'."},
    {0, "kcore", "The recording carries the names of the kernel's functions."},
    {0, "kernel-callchains", "Use --all-kernel to sample only the kernel."},
    {0, "mmap-flush", KEEPS_UP},
    {0, "namespaces", NULL},
    {0, "no-buffering", "The recording is written five times a second."},
    {0, "num-thread-synthesize", NULL},
    {0, "phys-data", "-d records virtual addresses."},
    {0, "proc-map-timeout", NULL},
    {0, "running-time", NULL},
    {0, "sample-identifier", "tacho adds it whenever there are several events."},
    {0, "strict-freq", "A note says when the frequency was lowered."},
    {0, "switch-output-event", "Use --trigger, tacho_snapshot() or SIGUSR2."},
    {0, "synth", NULL},
    {0, "timestamp-filename", "-o expands %p, %h and %r."},
    {0, "transaction", NULL},
    {0, "user-callchains", "Use --all-user to sample only user code."},
    {0, "user-regs", "--call-graph dwarf records the general registers."},
    {0, "vmlinux", "The recording carries the names of the kernel's functions."},
    {0, "clang-opt", NULL},
    {0, "clang-path", NULL},
    {0},
};
