#include "record/sampler.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/rank.h"
#include "event/diagnose.h"
#include "event/open.h"
#include "record/wakeups.h"
#include "support/numbers.h"

/* The state of one sampler_open(). */
struct sampler_opening {
    struct sampler *sampler;
    struct machine *machine;
    struct run *run;
    struct run_sites sites;
    struct notes *notes;
    struct fd_list leaders; /* of the current group, by site; -1 where it has none */
    bool has_leader;
    VEC(struct fd_list) firsts; /* of the first event, likewise, for each type of core */
    bool is_gated;              /* the events now being opened follow the gate */
    bool asks_for_clock;        /* a second cpu-clock would count the time twice */
};

static void close_all(struct fd_list *list)
{
    VEC_EACH(fd, &list->fds)
        if (*fd >= 0)
            close(*fd);
    VEC_FREE(&list->fds);
}

static bool opens_on(const struct encoding *encoding, int cpu)
{
    return !encoding_cpus(encoding) || cpus_has(encoding_cpus(encoding), cpu);
}

/* Gives a descriptor, or -1, for each site. On failure it leaves none open. */
static int open_at_sites(struct sampler_opening *opening, struct encoding *encoding,
                         enum ring_kind kind, struct fd_list *list, unsigned *changes,
                         struct tacho_error *error)
{
    size_t opened = 0;
    bool gone = false;
    for (size_t i = 0; i < opening->sites.list.len; i++) {
        const struct run_site *place = &opening->sites.list.at[i];
        struct event_site site = opening->is_gated ? place->gated : place->ungated;
        site.inherit &= !(encoding->flags & EVENT_NO_INHERIT);
        int leader = opening->has_leader ? opening->leaders.fds.at[i] : -1;
        VEC_PUSH(&list->fds, -1);
        if (!opens_on(encoding, site.cpu) || (opening->has_leader && leader < 0))
            continue;

        uint32_t *stack_size = &encoding->attr.sample_stack_user, at_home = *stack_size;
        *stack_size = rings_stack_size(&opening->sampler->rings, site.cpu, at_home);
        int result = event_open(opening->machine, encoding, &site, leader, changes, error);
        *stack_size = at_home;
        if (result >= 0) {
            list->fds.at[i] = result;
            opened++;
            result = rings_attach(&opening->sampler->rings, kind, site.cpu, result, error);
        }
        gone |= result == -ESRCH;
        if (result < 0 && result != -ESRCH) {
            close_all(list);
            return result;
        }
    }
    if (opened)
        return 0;
    close_all(list);
    return gone ? fail_with(error, -ESRCH, "the target ended while tacho was attaching")
                : fail_with(error, -ENODEV, "it does not exist on the chosen CPUs");
}

static void keep_id(struct sampler *sampler, int fd, size_t event)
{
    uint64_t id = 0;
    ioctl(fd, PERF_EVENT_IOC_ID, &id);
    VEC_PUSH(&sampler->described.list.at[event].ids, id);
    *map_at(&sampler->event_of_id, id) = event;
}

static void keep_descriptors(struct sampler *sampler, const struct fd_list *list,
                             enum ring_kind kind, size_t event)
{
    VEC_EACH(fd, &list->fds) {
        if (*fd < 0)
            continue;
        VEC_PUSH(&sampler->fds[kind].fds, *fd);
        keep_id(sampler, *fd, event);
    }
}

/* As perf names it. */
static const char *name_in_user_mode(struct sampler *sampler, const struct sampled_event *event)
{
    const char *name = event->own_name ?: event->encoding.name;
    bool has_modifiers = strchr(name, '/') || (!event->tracepoint && strchr(name, ':'));
    return must_have(arena_format(&sampler->names, "%s%su", name, has_modifiers ? "" : ":"));
}

static void note_imprecise(struct sampler_opening *opening, const struct sampled_event *event,
                           const char *name)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    bool by_modes =
        machine_pmu(opening->machine, "ibs_op") && (attr->exclude_kernel || attr->exclude_user);
    notes_add_on(opening->notes, NOTE_CAVEAT, "less-precise", name,
                 "%s is not precise, so its samples land some instructions late: %s.", name,
                 by_modes ? "AMD's precise sampling works only in user and kernel mode together"
                          : "this CPU cannot sample it precisely");
}

static void keep_event(struct sampler_opening *opening, const struct sampled_event *event,
                       const struct fd_list *list, unsigned changes)
{
    struct sampler *sampler = opening->sampler;
    struct described_event described = {.attr = sampled_event_written_attr(event),
                                        .name = event->own_name ?: event->encoding.name,
                                        .tracepoint = event->tracepoint,
                                        .is_member = opening->has_leader};
    if (changes & OPENED_USER_ONLY && !event->is_off_cpu) {
        described.name = name_in_user_mode(sampler, event);
        sampler->user_only = true;
    }
    if (changes & OPENED_USER_ONLY && event->is_off_cpu) {
        struct tacho_error why;
        event_explain_user_only(opening->machine, &why);
        error_remedy(&why,
                     "Wakers and that delay need root, or CAP_PERFMON and a readable tracefs. "
                     "For the stacks alone: sudo sysctl kernel.perf_event_paranoid=1");
        notes_add_error(opening->notes, NOTE_CAVEAT, "waits-without-stacks",
                        "Wakers are unknown, and waits of a few ms or less are given by thread, "
                        "without stacks, and with their delay on the run queue as blocked time",
                        &why);
    }
    if (changes & OPENED_LESS_PRECISE && !(event->encoding.flags & EVENT_MOST_PRECISE))
        notes_add_on(opening->notes, NOTE_CAVEAT, "less-precise", described.name,
                     "%s is sampled less precisely than asked for.", described.name);
    if (event->encoding.flags & EVENT_MOST_PRECISE && !event->encoding.attr.precise_ip &&
        event->encoding.pmu)
        note_imprecise(opening, event, described.name);
    sampler->sees_kernel |= !event->encoding.attr.exclude_kernel;
    VEC_PUSH(&sampler->request.events, *event);
    VEC_PUSH(&sampler->described.list, described);
    keep_descriptors(sampler, list, RING_SAMPLES, sampler->described.list.len - 1);
}

/* The kernel would wait this long anyway, and still give each sample the period asked for. */
static void limit_clock_rate(struct sampled_event *event, struct notes *notes)
{
    enum { CLOCK_PERIOD_MIN = 10000 };
    struct perf_event_attr *attr = &event->encoding.attr;
    if (!encoding_is_clock(&event->encoding) || attr->freq || !attr->sample_period ||
        attr->sample_period >= CLOCK_PERIOD_MIN)
        return;
    attr->sample_period = CLOCK_PERIOD_MIN;
    notes_add_on(notes, NOTE_SCOPE, "shortest-period", event->encoding.name,
                 "%s is sampled every %s ns, the kernel's shortest period for a clock.",
                 event->encoding.name, format_count(CLOCK_PERIOD_MIN).text);
}

static int open_event(struct sampler_opening *opening, struct sampled_event event,
                      struct tacho_error *error)
{
    limit_clock_rate(&event, opening->notes);
    struct fd_list list = {0};
    unsigned changes = 0;
    int result = open_at_sites(opening, &event.encoding, RING_SAMPLES, &list, &changes, error);
    if (result < 0)
        return result;
    keep_event(opening, &event, &list, changes);
    if (opening->has_leader) {
        VEC_FREE(&list.fds);
        return 0;
    }
    VEC_EACH(fd, &list.fds)
        if (*fd >= 0)
            run_gate_event(opening->run, *fd);
    size_t kept = opening->sampler->request.events.len;
    if (kept == opening->firsts.len + 1 &&
        event.listed == opening->sampler->request.events.at->listed) {
        VEC_PUSH(&opening->firsts, {0});
        VEC_EACH(fd, &list.fds)
            VEC_PUSH(&opening->firsts.at[kept - 1].fds, *fd);
    }
    VEC_FREE(&opening->leaders.fds);
    opening->leaders = list;
    opening->has_leader = true;
    return 0;
}

static bool clock_can_stand_in(const struct sampled_event *event, int failure)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES &&
           !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK) && !event_failure_is_fatal(failure) &&
           event_failure_status(failure) == TACHO_UNSUPPORTED;
}

static int open_event_or_clock(struct sampler_opening *opening, struct sampled_event event,
                               struct tacho_error *error)
{
    int result = open_event(opening, event, error);
    if (result == 0 || opening->asks_for_clock || !clock_can_stand_in(&event, result))
        return result;
    struct tacho_error cause = *error;
    const struct perf_event_attr *attr = &event.encoding.attr;
    event.encoding.name = attr->exclude_kernel == attr->exclude_user ? "cpu-clock"
                          : attr->exclude_kernel                     ? "cpu-clock:u"
                                                                     : "cpu-clock:k";
    event.encoding.pmu = NULL;
    event.encoding.attr.type = PERF_TYPE_SOFTWARE;
    event.encoding.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    event.encoding.attr.precise_ip = 0;
    result = open_event(opening, event, error);
    if (result == 0)
        notes_add(opening->notes, NOTE_DETAIL, "clock-for-cycles",
                  "Sampled cpu-clock in place of cycles: %s.", cause.message);
    return result;
}

static bool kernel_reads_inherited_groups(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
                                   .exclude_kernel = true};
    struct event_site site = EVENT_SITE_SELF;
    site.inherit = true;
    return diagnose_try(attr, site) != -EINVAL;
}

/* The members of a group must agree on being inherited. */
static void keep_reads_from_children(struct sampler_opening *opening,
                                     struct sample_request *request)
{
    const struct run_site *site = opening->sites.list.at;
    if (!site->gated.inherit || site->gated.tid < 0)
        return;
    struct sampled_event *events = request->events.at;
    for (size_t first = 0, end; first < request->events.len; first = end) {
        bool reads = false;
        for (end = first; end == first || (end < request->events.len && !events[end].leads); end++)
            reads |= events[end].encoding.flags & EVENT_SAMPLE_READ;
        if (!reads || kernel_reads_inherited_groups())
            continue;
        for (size_t i = first; i < end; i++)
            events[i].encoding.flags |= EVENT_NO_INHERIT;
        notes_add(
            opening->notes, NOTE_INCOMPLETE, "reads-not-inherited",
            "Groups with :S leave out the threads and processes that the target starts, which "
            "takes Linux 6.12. Drop :S to sample those too.");
    }
}

static int open_events(struct sampler_opening *opening, const struct sample_request *request,
                       struct tacho_error *error)
{
    struct tacho_error cause = {0};
    const char *failed = "";
    VEC_EACH(event, &request->events)
        opening->asks_for_clock |= event->encoding.attr.type == PERF_TYPE_SOFTWARE &&
                                   event->encoding.attr.config == PERF_COUNT_SW_CPU_CLOCK;
    opening->is_gated = true;
    VEC_EACH(event, &request->events) {
        opening->has_leader &= !event->leads;
        int result = open_event_or_clock(opening, *event, &cause);
        if (result == 0)
            continue;
        failed = event->encoding.name;
        if (event_failure_is_fatal(result)) {
            *error = cause;
            return result;
        }
        char *subject = text_format("%s is left out", failed);
        notes_add_error(opening->notes, NOTE_INCOMPLETE, "event-left-out", subject, &cause);
        free(subject);
    }
    opening->has_leader = opening->is_gated = false;
    if (opening->sampler->request.events.len)
        return 0;
    error_describe(error, cause.code, "cannot sample %s: %s", failed, cause.message);
    error_remedy(error, "%s", cause.remedy);
    return -EOPNOTSUPP;
}

/* The recording shows these records as the first event's, as perf's do. */
static int open_tracking(struct sampler_opening *opening, struct tacho_error *error)
{
    struct sampler *sampler = opening->sampler;
    struct encoding *tracking = &sampler->request.tracking;
    struct fd_list list = {0};
    unsigned changes = 0;
    int result = open_at_sites(opening, tracking, RING_TRACKING, &list, &changes, error);
    if (result < 0)
        return result;
    keep_descriptors(sampler, &list, RING_TRACKING, 0);
    VEC_FREE(&list.fds);
    VEC_EACH(fd, &sampler->fds[RING_TRACKING].fds)
        run_ungated_event(opening->run, *fd);

    struct perf_event_attr *first = &sampler->described.list.at[0].attr;
    first->mmap = first->mmap2 = first->comm = first->comm_exec = first->task = true;
    first->mmap_data = tracking->attr.mmap_data;
    first->context_switch |= tracking->attr.context_switch;
    return 0;
}

/* See switches.h. These go with the samples, as they could crowd out the tracking records. */
static int open_ungated_switches(struct sampler_opening *opening, struct tacho_error *error)
{
    struct encoding switches = sample_request_switches(&opening->sampler->request);
    struct fd_list list = {0};
    unsigned changes = 0;
    int result = open_at_sites(opening, &switches, RING_SAMPLES, &list, &changes, error);
    VEC_EACH(fd, &list.fds) {
        if (*fd < 0)
            continue;
        VEC_PUSH(&opening->sampler->fds[RING_SAMPLES].fds, *fd);
        run_ungated_event(opening->run, *fd);
    }
    VEC_FREE(&list.fds);
    return result;
}

static void open_wakeups(struct sampler_opening *opening, const struct sampled_event *waits)
{
    struct sampler *sampler = opening->sampler;
    struct sampled_event event;
    struct fd_list list = {0};
    struct tacho_error why;
    if (wakeup_event_make(&event, &sampler->waits.wakee_at, waits, opening->machine, &why) < 0 ||
        wakeup_event_open(&event.encoding, opening->machine, &opening->sites, &sampler->rings,
                          &list, &why) < 0) {
        notes_add_error(opening->notes, NOTE_CAVEAT, "no-wakers",
                        "No wait has its waker, and the delay after a wakeup counts as blocked",
                        &why);
        close_all(&list);
        return;
    }
    sampler->waits.wakeup = sampler->request.events.len;
    keep_event(opening, &event, &list, 0);
    VEC_EACH(fd, &list.fds)
        run_gate_cpu_event(opening->run, *fd);
    VEC_FREE(&list.fds);
}

/* One whose samples tacho makes from those of the waits. The kernel's ids count up from 1. */
static size_t add_made_event(struct sampler_opening *opening, struct sampled_event event,
                             const char *name)
{
    struct sampler *sampler = opening->sampler;
    size_t index = sampler->request.events.len;
    uint64_t id = (UINT64_C(1) << 62) + index;
    event.is_off_cpu = false;
    event.encoding.attr.context_switch = false;
    event.encoding.name = name;
    keep_event(opening, &event, &(struct fd_list){0}, 0);
    VEC_PUSH(&sampler->described.list.at[index].ids, id);
    *map_at(&sampler->event_of_id, id) = index;
    return index;
}

static int follow_waits(struct sampler_opening *opening, struct tacho_error *error)
{
    struct sampler *sampler = opening->sampler;
    struct wait_events *events = &sampler->waits;
    size_t blocked = events->clock = events->wakeup = NO_SAMPLED_EVENT;
    for (size_t i = sampler->request.events.len; i--;) {
        const struct sampled_event *event = &sampler->request.events.at[i];
        blocked = event->is_off_cpu ? i : blocked;
        if (encoding_is_clock(&event->encoding) && event->encoding.attr.sample_period)
            events->clock = i;
    }
    if (blocked == NO_SAMPLED_EVENT)
        return 0;
    struct sampled_event waits = sampler->request.events.at[blocked];
    sampler->follows_waits = true;
    events->of_state[THREAD_BLOCKED] = blocked;
    events->of_state[THREAD_RUNNABLE] = add_made_event(opening, waits, RUN_QUEUE_EVENT);
    events->of_state[THREAD_ON_CPU] = add_made_event(opening, waits, UNSAMPLED_EVENT);
    if (!waits.encoding.attr.exclude_kernel)
        open_wakeups(opening, &waits);
    return open_ungated_switches(opening, error);
}

/* See short_tasks.h. As a member, a twin follows the gate; as tacho's own, no prctl switches it on.
 * Where one cannot be opened, the short tasks' time shows as unsampled. */
static void open_twins(struct sampler_opening *opening, size_t event)
{
    struct sampler *sampler = opening->sampler;
    struct perf_event_attr twin;
    uint64_t highest = (uint64_t)machine_sysctl(opening->machine, "perf_event_max_sample_rate", 0);
    if (!short_tasks_plan(&sampler->short_tasks, &sampler->request.events.at[event], highest,
                          &twin))
        return;
    uint32_t stack_size = twin.sample_stack_user;
    for (size_t i = 0; i < opening->sites.list.len; i++) {
        const struct event_site *site = &opening->sites.list.at[i].gated;
        int leader = opening->firsts.at[event].fds.at[i];
        if (leader < 0 || !site->inherit || site->tid < 0)
            continue;
        twin.sample_stack_user = rings_stack_size(&sampler->rings, site->cpu, stack_size);
        int fd = event_site_syscall(site, &twin, leader);
        if (fd < 0 || rings_attach(&sampler->rings, RING_SAMPLES, site->cpu, fd, NULL) < 0) {
            if (fd >= 0)
                close(fd);
            if (fd == -ESRCH)
                continue;
            short_tasks_free(&sampler->short_tasks);
            return;
        }
        VEC_PUSH(&sampler->short_tasks.twins.fds, fd);
        keep_id(sampler, fd, event);
    }
}

/* Where no event at all can be opened, that is the cause to give. */
static int explain_no_rings(struct sampler_opening *opening, int code, struct tacho_error *error)
{
    struct encoding trial = opening->sampler->request.tracking;
    unsigned changes = 0;
    struct tacho_error cause;
    int fd = event_open(opening->machine, &trial, &EVENT_SITE_SELF, -1, &changes, &cause);
    if (fd >= 0)
        close(fd);
    else
        *error = cause;
    return code;
}

static struct ring_memory memory_for_rings(struct machine *machine)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    bool is_exempt = geteuid() == 0 || machine_sysctl(machine, "perf_event_paranoid", 2) < 0;
    uint64_t a_cpu = (uint64_t)machine_sysctl(machine, "perf_event_mlock_kb", 0) << 10;
    return (struct ring_memory){.physical = (uint64_t)get_phys_pages() * (uint64_t)getpagesize(),
                                .for_user = a_cpu * (uint64_t)get_nprocs(),
                                .for_process = is_exempt ? UINT64_MAX : limit.rlim_cur};
}

/* Those of the sites on which their tasks may run for now. */
static struct cpus bound_cpus(const struct run_sites *sites)
{
    struct cpus bound = {0};
    VEC_EACH(place, &sites->list) {
        const struct event_site *site = &place->ungated;
        struct cpus allowed = {0};
        if (place->pid < 0 ||
            sched_getaffinity(site->tid, sizeof allowed.bits, (cpu_set_t *)allowed.bits) < 0 ||
            cpus_has(&allowed, site->cpu))
            cpus_add(&bound, site->cpu);
    }
    return bound;
}

/* Every rank of a job is taken to have a recorder. */
static void share_with_ranks(struct sampler_opening *opening, struct rings_wish *wish)
{
    uint64_t ranks = rank_count_on_host();
    if (ranks < 2)
        return;
    struct ring_memory memory = memory_for_rings(opening->machine);
    wish->share = ring_memory_share(&memory, ranks);
    struct cpus bound = bound_cpus(&opening->sites);
    if (cpus_count(&bound))
        wish->home = bound;
}

static int open_rings(struct sampler_opening *opening, const struct sample_request *request,
                      uint64_t asked_size, struct tacho_error *error)
{
    struct sampler *sampler = opening->sampler;
    struct cpus cpus = {0};
    VEC_EACH(site, &opening->sites.list)
        cpus_add(&cpus, site->gated.cpu);
    sampler->task_cpus = opening->sites.list.at[0].pid < 0 ? 0 : cpus_count(&cpus);
    uint64_t size = asked_size ? asked_size : sample_request_ring_size(request, cpus_count(&cpus));
    struct rings_wish wish = {cpus, .home = cpus, .sample_size = size, .share = UINT64_MAX};
    share_with_ranks(opening, &wish);
    int result = rings_open(&sampler->rings, &wish, error);
    if (result < 0)
        return explain_no_rings(opening, result, error);
    sampler->rings_shrank = sampler->rings.sample_size < size;
    if (sampler->rings_shrank && asked_size)
        notes_add(opening->notes, NOTE_DETAIL, "small-rings",
                  "The rings hold %s each and not %s, to fit the limit on locked memory. "
                  "`ulimit -l` raises it.",
                  format_bytes((double)sampler->rings.sample_size).text,
                  format_bytes((double)size).text);
    return 0;
}

/* For as long as members join their leaders. */
static struct fd_list set_threads_apart(const struct run_sites *sites)
{
    struct fd_list list = {0};
    pid_t last = 0;
    VEC_EACH(site, &sites->list) {
        if (site->gated.tid != last && event_site_may_fork(&site->gated))
            VEC_PUSH(&list.fds, event_site_set_apart(site->gated.tid));
        last = site->gated.tid;
    }
    return list;
}

int sampler_open(struct sampler *sampler, struct sample_request *request,
                 const struct sample_options *options, struct machine *machine, struct run *run,
                 struct notes *notes, struct tacho_error *error)
{
    *sampler = (struct sampler){.request.tracking = request->tracking};
    struct sampler_opening opening = {.sampler = sampler,
                                      .machine = machine,
                                      .run = run,
                                      .sites = run_sites(run, true),
                                      .notes = notes};
    struct fd_list apart = set_threads_apart(&opening.sites);
    int result = open_rings(&opening, request, options->ring_size, error);
    sampler->threads = options->threads ?: rings_threads(&sampler->rings);
    if (result == 0) {
        sample_request_fit_stacks(request, sampler->rings.sample_size);
        keep_reads_from_children(&opening, request);
        result = open_events(&opening, request, error);
    }
    if (result == 0)
        result = open_tracking(&opening, error);
    if (result == 0)
        result = follow_waits(&opening, error);
    for (size_t event = 0; event < opening.firsts.len; event++) {
        if (result == 0)
            open_twins(&opening, event);
        VEC_FREE(&opening.firsts.at[event].fds);
    }
    close_all(&apart);
    VEC_FREE(&opening.firsts);
    VEC_FREE(&opening.leaders.fds);
    VEC_FREE(&opening.sites.list);
    VEC_FREE(&request->events);
    return result;
}

void sampler_close(struct sampler *sampler)
{
    for (int kind = 0; kind < RING_KINDS; kind++)
        close_all(&sampler->fds[kind]);
    short_tasks_free(&sampler->short_tasks);
    rings_close(&sampler->rings);
    described_events_free(&sampler->described);
    VEC_FREE(&sampler->request.events);
    map_free(&sampler->event_of_id);
    arena_free(&sampler->names);
}

struct origin sampler_origin(const struct sampler *sampler, size_t event)
{
    return (struct origin){.id = sampler->described.list.at[event].ids.at[0]};
}

uint64_t sampler_lost(const struct sampler *sampler, enum ring_kind kind)
{
    if (!(sampler->request.tracking.attr.read_format & PERF_FORMAT_LOST))
        return 0;
    enum { WORDS_MAX = 2048 }; /* the kernel's limit for a group */
    uint64_t total = 0, *words = allocate(WORDS_MAX, sizeof *words);
    VEC_EACH(fd, &sampler->fds[kind].fds) {
        uint64_t id = 0;
        ioctl(*fd, PERF_EVENT_IOC_ID, &id);
        ssize_t count = read(*fd, words, WORDS_MAX * sizeof *words) / (ssize_t)sizeof *words;
        /* Alone or in a group, each event has a value, an id and its losses, up to the end. */
        for (ssize_t end = count; end >= 3; end -= 3)
            total += words[end - 2] == id ? words[end - 1] : 0;
    }
    free(words);
    return total;
}

uint64_t sampler_first_count(const struct sampler *sampler)
{
    const struct sampled_event *events = sampler->request.events.at;
    uint64_t total = 0;
    if (events->encoding.attr.read_format & PERF_FORMAT_GROUP)
        return 0;
    VEC_EACH(fd, &sampler->fds[RING_SAMPLES].fds) {
        uint64_t words[3]; /* a value, an id and maybe its losses */
        if (read(*fd, words, sizeof words) < 2 * (ssize_t)sizeof *words)
            continue;
        const uint64_t *event = map_find(&sampler->event_of_id, words[1]);
        if (event && events[*event].listed == events->listed)
            total += words[0];
    }
    return total;
}
