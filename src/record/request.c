#include "record/request.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/netburst.h"
#include "event/netburst_driver.h"
#include "perfdata/extras.h"
#include "record/ring.h"
#include "support/memory.h"
#include "unwind/registers.h"

enum {
    ORIGIN_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
    STACK_FIELDS = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    PERF_DWARF_STACK_SIZE = 8192,
    STACK_COPY_MIN = 1024,
    PLAIN_SAMPLE_SIZE = 512,
    BRANCH_RECORDS_SIZE = 32 * sizeof(struct perf_branch_entry),
    RATE_GUESS = 10000, /* for an event that is sampled by its count */
    BURST_RATE_GUESS = 100000,
    RING_SIZE_MIN = 512 << 10,
    RING_SIZE_MAX = 32 << 20,
    /* How long the drain may be kept from running: as wished, and at the price of stack depth. */
    WISHED_SLACK_MS = 60,
    LEAST_SLACK_MS = 12,
};

static void set_common_fields(struct perf_event_attr *attr)
{
    rings_prepare_attr(attr);
    attr->sample_type = ORIGIN_FIELDS;
    attr->sample_id_all = true;
    attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
}

/* Says whether the rate is lower than was asked for. */
static bool set_rate(struct encoding *encoding, const struct sample_options *options,
                     uint64_t highest_rate)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (!(encoding->flags & EVENT_SET_PERIOD)) {
        bool every_one = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
        attr->freq = options->frequency || (!options->period && !every_one);
        attr->sample_period = options->frequency ? options->frequency
                              : options->period  ? options->period
                              : every_one        ? 1
                                                 : options->usual_frequency ?: DEFAULT_FREQUENCY;
    }
    bool too_high =
        attr->freq && attr->sample_freq > highest_rate && attr->sample_freq != FREQUENCY_HIGHEST;
    if (attr->freq)
        attr->sample_freq = MIN(attr->sample_freq, highest_rate);
    /* With a fixed period, this field would make a software event sample every occurrence. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    return too_high;
}

static void set_call_graph(struct sampled_event *event, struct call_graph graph)
{
    struct perf_event_attr *attr = &event->encoding.attr;
    event->call_graph = graph.mode;
    if (graph.mode == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    /* perf takes branch records for a stack only if the chain has a user part to replace.
     * tacho's unwinder needs that part where Go has changed stacks. */
    attr->exclude_callchain_user = graph.mode == CALL_GRAPH_DWARF;
    if (!attr->sample_max_stack)
        attr->sample_max_stack = graph.depth;
    if (graph.mode == CALL_GRAPH_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
    } else if (graph.mode != CALL_GRAPH_FP) {
        attr->sample_type |= STACK_FIELDS;
        attr->sample_regs_user = registers_sample_mask(ARCH_HOST);
        attr->sample_stack_user = !graph.stack_size && graph.mode == CALL_GRAPH_DWARF
                                      ? PERF_DWARF_STACK_SIZE
                                      : graph.stack_size;
    } else if (registers_link_mask(ARCH_HOST)) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = registers_link_mask(ARCH_HOST);
    }
}

static void set_optional_fields(struct encoding *encoding, const struct sample_options *options)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (options->raw || attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (options->data)
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    if (options->weight)
        attr->sample_type |= PERF_SAMPLE_WEIGHT;
    if (encoding->flags & EVENT_SAMPLE_READ) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_GROUP;
    }
    if ((options->user_only || options->kernel_only) && !(encoding->flags & EVENT_SET_MODES)) {
        encoding->flags |= EVENT_SET_MODES;
        attr->exclude_kernel = options->user_only;
        attr->exclude_user = options->kernel_only;
        attr->exclude_hv = true;
    }
}

/* Terms of the event win over the options. */
static int apply_terms(struct call_graph *graph, const struct event *event,
                       struct tacho_error *error)
{
    if (event->flags & EVENT_NO_SAMPLE_TIME)
        return fail_with(error, -EINVAL, "%s: tacho needs the time of every sample", event->text);
    if (event->flags & EVENT_PER_CORE)
        return fail_with(error, -EINVAL, "%s: percore is for counting, not sampling", event->text);
    int result = event->call_graph ? call_graph_parse(graph, event->call_graph, error) : 0;
    if (event->stack_size)
        graph->stack_size = MIN(roundup(event->stack_size, 8), STACK_COPY_MAX);
    return result;
}

/* With :S, one event samples and reads the others. Top-down events cannot sample at all. */
static bool takes_samples(const struct planned_group *group, size_t index)
{
    bool top_down = false;
    for (size_t i = 0; i < group->count; i++)
        top_down |= group->events[i].needs_leader;
    size_t first = top_down;
    while (first < group->count && group->events[first].needs_leader)
        first++;
    if (index < first || group->events[index].needs_leader)
        return false;
    return index == first || !(group->events[first].encoding.flags & EVENT_SAMPLE_READ);
}

/* The kernel opens a top-down metric event that nobody reads, and it then says nothing. */
static int check_top_down(const struct planned_group *group, struct tacho_error *error)
{
    const char *metric = NULL;
    bool is_read = false;
    for (size_t i = 0; i < group->count; i++) {
        const struct planned_event *event = &group->events[i];
        metric = metric ?: event->needs_leader ? event->encoding.name : NULL;
        is_read |= takes_samples(group, i) && event->encoding.flags & EVENT_SAMPLE_READ;
    }
    if (!metric || is_read)
        return 0;
    error_describe(error, -EINVAL, "cannot sample %s: a top-down metric event can only be read",
                   metric);
    error_remedy(error,
                 "Count it with tacho stat, or let another event read it: -e '{%s,cycles}:S'.",
                 metric);
    return -EINVAL;
}

static int add_group(struct sample_request *request, const struct sample_options *options,
                     const struct event_list *list, const struct planned_group *group,
                     uint64_t highest_rate, struct tacho_error *error)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct planned_event *planned = &group->events[i];
        struct sampled_event event = {
            .encoding = planned->encoding, .listed = planned->event, .leads = i == 0};
        struct call_graph graph = options->call_graph;
        if (planned->event != PLAN_ADDED) {
            const struct event *listed = &list->events.at[planned->event];
            event.tracepoint = listed->tracepoint;
            event.own_name =
                listed->name != listed->text && listed->encoding_count == 1 ? listed->name : NULL;
            event.bursts = listed->probe || text_starts_with(listed->text, "raw_syscalls:");
            int result = apply_terms(&graph, listed, error);
            if (result < 0)
                return result;
        }
        set_common_fields(&event.encoding.attr);
        event.encoding.attr.sample_type |= PERF_SAMPLE_IP;
        set_optional_fields(&event.encoding, options);
        set_call_graph(&event, graph);
        if (takes_samples(group, i))
            request->rate_was_lowered |= set_rate(&event.encoding, options, highest_rate);
        VEC_PUSH(&request->events, event);
    }
    return 0;
}

static bool can_have_branches(const struct sampled_event *event)
{
    uint32_t type = event->encoding.attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           (event->encoding.pmu && event->encoding.pmu->core);
}

/* For the events that can have them. If none can, opening the first says why. */
static int ask_for_branches(struct sample_request *request, uint64_t kinds,
                            struct tacho_error *error)
{
    bool any_can = false;
    VEC_EACH(event, &request->events)
        any_can |= can_have_branches(event);
    VEC_EACH(event, &request->events) {
        struct perf_event_attr *attr = &event->encoding.attr;
        if (!attr->sample_period || (any_can && !can_have_branches(event)))
            continue;
        if (event->call_graph == CALL_GRAPH_LBR)
            return fail_with(error, -EINVAL,
                             "branch records hold either the last branches or a stack: choose one "
                             "of -b or -j, and --call-graph lbr");
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = kinds;
    }
    return 0;
}

static void take_turns(struct sample_request *request)
{
    struct sampled_event *leader = request->events.at;
    VEC_EACH(event, &request->events) {
        leader = event->leads ? event : leader;
        leader->encoding.attr.exclusive |= pmu_is_netburst(event->encoding.pmu);
    }
}

static struct encoding software_event(const char *name, uint64_t config)
{
    struct encoding encoding = {.name = name,
                                .pmu_name = "software",
                                .attr = {.type = PERF_TYPE_SOFTWARE, .config = config}};
    set_common_fields(&encoding.attr);
    return encoding;
}

static struct call_graph call_graph_of_added(const struct sample_options *options)
{
    struct call_graph graph = options->call_graph;
    if (graph.mode == CALL_GRAPH_DWARF || graph.mode == CALL_GRAPH_LBR)
        graph.mode = CALL_GRAPH_UNWIND;
    return graph;
}

/* Only a clock's samples can be added to waits. */
static void add_clock(struct sample_request *request, const struct sample_options *options,
                      uint64_t highest_rate)
{
    VEC_EACH(event, &request->events)
        if (encoding_is_clock(&event->encoding) && event->encoding.attr.sample_period)
            return;
    struct sampled_event event = {.encoding = software_event("cpu-clock", PERF_COUNT_SW_CPU_CLOCK),
                                  .listed = PLAN_ADDED,
                                  .leads = true};
    event.encoding.attr.sample_type |= PERF_SAMPLE_IP;
    set_call_graph(&event, call_graph_of_added(options));
    set_rate(&event.encoding, &(struct sample_options){.frequency = options->frequency},
             highest_rate);
    VEC_PUSH(&request->events, event);
}

/* A sample as each thread leaves its CPU, if this user may see the kernel; and in any case a
 * record as it leaves and another as it returns. */
static void add_off_cpu(struct sample_request *request, const struct sample_options *options)
{
    struct sampled_event event = {.encoding =
                                      software_event(OFF_CPU_EVENT, PERF_COUNT_SW_CONTEXT_SWITCHES),
                                  .listed = PLAN_ADDED,
                                  .leads = true,
                                  .is_off_cpu = true};
    struct perf_event_attr *attr = &event.encoding.attr;
    attr->sample_period = 1;
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
    attr->context_switch = true;
    set_call_graph(&event, call_graph_of_added(options));
    VEC_PUSH(&request->events, event);
}

static void add_tracking(struct sample_request *request, const struct sample_options *options)
{
    request->tracking = software_event("tracking", PERF_COUNT_SW_DUMMY);
    struct perf_event_attr *attr = &request->tracking.attr;
    attr->exclude_kernel = attr->exclude_hv = true;
    attr->mmap = attr->mmap2 = attr->build_id = true;
    attr->comm = attr->comm_exec = attr->task = true;
    attr->mmap_data = options->data;
    VEC_EACH(event, &request->events) /* perf finds call frame information through these */
        attr->mmap_data |= event->call_graph == CALL_GRAPH_DWARF;
    attr->context_switch = options->switches && !options->off_cpu;
}

static void ask_for_cgroups(struct sample_request *request)
{
    request->tracking.attr.cgroup = true;
    VEC_EACH(event, &request->events)
        event->encoding.attr.sample_type |= PERF_SAMPLE_CGROUP;
}

int sample_request_make(struct sample_request *request, const struct sample_options *options,
                        const struct event_list *list, const struct plan *plan,
                        uint64_t highest_rate, struct tacho_error *error)
{
    VEC_EACH(event, &list->events)
        if (event->kind == EVENT_TOOL)
            return fail_with(error, -EINVAL, "%s can be counted but not sampled", event->text);
    VEC_EACH(group, &plan->groups) {
        int result = check_top_down(group, error)
                         ?: add_group(request, options, list, group, highest_rate, error);
        if (result < 0)
            return result;
    }
    if (options->branches && ask_for_branches(request, options->branches, error) < 0)
        return -EINVAL;
    if (netburst_groups_clash(plan))
        take_turns(request);
    if (options->off_cpu) {
        add_off_cpu(request, options);
        add_clock(request, options, highest_rate);
    }
    add_tracking(request, options);
    if (options->cgroups)
        ask_for_cgroups(request);

    if (request->events.len > 1) {
        request->tracking.attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
        VEC_EACH(event, &request->events)
            event->encoding.attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
    }
    return 0;
}

struct encoding sample_request_switches(const struct sample_request *request)
{
    struct encoding switches = software_event("context switches", PERF_COUNT_SW_DUMMY);
    switches.attr.sample_type = request->tracking.attr.sample_type;
    switches.attr.exclude_kernel = switches.attr.exclude_hv = switches.attr.context_switch = true;
    return switches;
}

static bool counts_quick_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

/* Samples a second on a busy CPU. */
static uint64_t expected_rate(const struct sampled_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    if (attr->freq || !attr->sample_period)
        return attr->sample_freq;
    if (event->bursts)
        return BURST_RATE_GUESS / attr->sample_period;
    if (counts_quick_faults(attr))
        return MAX(BURST_RATE_GUESS / attr->sample_period, RATE_GUESS);
    return encoding_is_clock(&event->encoding) ? NS_PER_S / attr->sample_period + 1 : RATE_GUESS;
}

static bool lacks_stack_size(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_STACK_USER) && !attr->sample_stack_user;
}

uint64_t sample_request_ring_size(const struct sample_request *request, int cpu_count)
{
    uint64_t bytes_a_second = 0;
    VEC_EACH(event, &request->events) {
        const struct perf_event_attr *attr = &event->encoding.attr;
        uint64_t stack_size = lacks_stack_size(attr) ? STACK_COPY_MAX : attr->sample_stack_user;
        uint64_t branches_size = attr->branch_sample_type ? BRANCH_RECORDS_SIZE : 0;
        bytes_a_second += expected_rate(event) * (PLAIN_SAMPLE_SIZE + stack_size + branches_size);
    }
    struct sysinfo memory;
    sysinfo(&memory);
    uint64_t share = (uint64_t)memory.totalram * memory.mem_unit / 32 / (uint64_t)cpu_count;

    uint64_t size = RING_SIZE_MIN;
    while (size < bytes_a_second * WISHED_SLACK_MS / 1000 && 2 * size <= MIN(share, RING_SIZE_MAX))
        size *= 2;
    return size;
}

/* The kernel copies only as much stack as there is, but reserves in the ring all that was asked
 * for. So the most is asked for that still leaves the ring room for a burst of samples. */
void sample_request_fit_stacks(struct sample_request *request, uint64_t ring_size)
{
    uint64_t rate = 0;
    VEC_EACH(event, &request->events)
        if (!event->bursts || event->encoding.attr.sample_type & PERF_SAMPLE_STACK_USER)
            rate += expected_rate(event);
    uint64_t burst = MAX(rate * LEAST_SLACK_MS / 1000, 8);
    uint64_t size = MIN(MAX(ring_size / burst, STACK_COPY_MIN), ring_size / 4);
    VEC_EACH(event, &request->events)
        if (lacks_stack_size(&event->encoding.attr))
            event->encoding.attr.sample_stack_user = (uint32_t)MIN(size / 8 * 8, STACK_COPY_MAX);
}

struct perf_event_attr sampled_event_written_attr(const struct sampled_event *event)
{
    struct perf_event_attr attr = event->encoding.attr;
    if (event->call_graph == CALL_GRAPH_UNWIND) {
        attr.sample_type &= ~(uint64_t)STACK_FIELDS;
        attr.sample_regs_user = attr.sample_stack_user = 0;
    }
    return attr;
}

uint64_t sampled_event_interval_ns(const struct sampled_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    bool cycles = attr->type == PERF_TYPE_HARDWARE &&
                  (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
    if (attr->freq && (cycles || encoding_is_clock(&event->encoding)))
        return NS_PER_S / attr->sample_freq;
    return encoding_is_clock(&event->encoding) ? attr->sample_period : 0;
}
