#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "count/bracket.h"
#include "count/fit.h"
#include "count/set_private.h"
#include "count/trial.h"
#include "event/open.h"
#include "event/parse.h"

/* What became of one planned event, over all sites. */
struct set_member {
    struct planned_event planned;
    unsigned changes; /* OPENED_USER_ONLY... */
    bool opened, failed;
};

struct set_opening {
    struct fit_oracle oracle; /* first, so that it leads back here */
    struct counter_set *set;
    const struct event_list *list;
    struct machine *machine;
    const struct counter_set_options *options;
    struct tacho_error *error;
    struct plan plan;
    bool *site_gone;
    unsigned *core_types; /* for each event, on how many core types of a hybrid CPU it opened */
    VEC(const struct tacho_error *) failures;
};

static bool fits_on_this_machine(const struct fit_oracle *oracle,
                                 const struct planned_event *events, size_t count)
{
    const struct set_opening *o = (const struct set_opening *)oracle;
    return events_run_together(o->machine, o->list, events, count);
}

/* Growing a list may fail like taking from the arena, and is checked with it, once. */
#define KEEP(set, list, ...) ((set)->arena.exhausted |= !VEC_TRY_PUSH(&(set)->list, __VA_ARGS__))
#define NOTE(set, weight, key, subject, ...) \
    KEEP(set, notes, {weight, key, subject, arena_format(&(set)->arena, __VA_ARGS__)})

static const struct tacho_error *keep_failure(struct set_opening *o,
                                              const struct tacho_error *failure)
{
    VEC_EACH(known, &o->failures)
        if ((*known)->code == failure->code && text_equal((*known)->message, failure->message))
            return *known;
    const struct tacho_error *kept = arena_copy(&o->set->arena, failure, sizeof *failure);
    if (kept && !VEC_TRY_PUSH(&o->failures, kept))
        o->set->arena.exhausted = true;
    return kept;
}

static size_t core_types_of_machine(struct machine *machine)
{
    size_t count;
    machine_core_pmus(machine, &count);
    return count;
}

static bool is_on_one_core_type(const struct set_opening *o, const struct encoding *encoding)
{
    return encoding->pmu && encoding->pmu->core && core_types_of_machine(o->machine) > 1;
}

/* `roams`: the site is a task, which may run on any CPU. */
static struct counter_role role_of(const struct set_opening *o, const struct set_member *member,
                                   bool leads, bool roams)
{
    const struct planned_event *planned = &member->planned;
    struct counter_role role = {.event = NOT_IN_SET, .leads = leads};
    if (planned->event == PLAN_ADDED)
        return role;
    const struct event *event = &o->list->events.at[planned->event];
    role.event = (uint32_t)planned->event;
    role.flags = member->changes & OPENED_USER_ONLY ? TACHO_READING_USER_ONLY : 0;
    role.in_hardware = event->kind == EVENT_HARDWARE && !planned->needs_leader;
    if (roams && is_on_one_core_type(o, &planned->encoding))
        role.share = SHARE_CORE_TYPE;
    else if (event->encoding_count > 1 || encoding_is_cpu_wide(&planned->encoding))
        role.share = SHARE_BOX;
    return role;
}

static int open_member(struct set_opening *o, struct set_member *member,
                       const struct event_site *site, int leader, struct tacho_error *failure)
{
    struct planned_event *planned = &member->planned;
    int fd = event_open(o->machine, &planned->encoding, site, leader, &member->changes, failure);
    if (fd < 0 || !(member->changes & OPENED_USER_ONLY) ||
        !encoding_counts_only_in_kernel(&planned->encoding))
        return fd;
    close(fd);
    struct tacho_error why;
    event_explain_user_only(o->machine, &why);
    error_describe(failure, -EACCES, "it happens in the kernel, and %s", why.message);
    error_remedy(failure, "%s", why.remedy);
    return -EACCES;
}

/* A member that fails is dropped, and the next one leads if need be. */
static int open_group_at(struct set_opening *o, struct set_member *members, size_t count,
                         const struct event_site *site, size_t bank)
{
    int leader = -1;
    for (struct set_member *member = members; member < members + count; member++) {
        struct encoding *encoding = &member->planned.encoding;
        const struct cpus *cpus = encoding_cpus(encoding);
        if (member->failed || (site->cpu >= 0 && cpus && !cpus_has(cpus, site->cpu)))
            continue;
        struct tacho_error failure;
        int fd = open_member(o, member, site, leader, &failure);
        if (fd == -ESRCH || (fd == -ENODEV && member->opened)) {
            o->site_gone[bank] |= fd == -ESRCH;
            return 0;
        }
        if (fd < 0 && event_failure_is_fatal(fd)) {
            if (o->error)
                *o->error = failure;
            return fd;
        }
        if (fd < 0) {
            member->failed = true;
            if (member->planned.event != PLAN_ADDED)
                o->set->events[member->planned.event].failure = keep_failure(o, &failure);
            continue;
        }
        if (!bank_add(&o->set->banks[bank], fd, role_of(o, member, leader < 0, site->cpu < 0)))
            return fail_no_memory(o->error);
        member->opened = true;
        if (leader < 0) {
            leader = fd;
            KEEP(o->set, leaders, (struct set_leader){fd, encoding_is_cpu_wide(encoding)});
        }
    }
    return 0;
}

static size_t first_site_on(const struct counter_set_options *options, int cpu)
{
    for (size_t site = 0; site < options->site_count; site++)
        if (options->sites[site].cpu == cpu)
            return site;
    return 0;
}

static int open_on_own_cpus(struct set_opening *o, struct set_member *members, size_t count)
{
    const struct cpus *own = encoding_cpus(&members->planned.encoding);
    CPUS_EACH(cpu, own ? own : machine_online_cpus(o->machine)) {
        struct event_site site = {.tid = -1, .cpu = cpu, .cgroup_fd = -1};
        int result = open_group_at(o, members, count, &site, first_site_on(o->options, cpu));
        if (result < 0)
            return result;
    }
    return 0;
}

static int open_at_every_site(struct set_opening *o, struct set_member *members, size_t count)
{
    int result = 0;
    for (size_t site = 0; result == 0 && site < o->options->site_count; site++)
        if (!o->site_gone[site])
            result = open_group_at(o, members, count, &o->options->sites[site], site);
    return result;
}

/* arm64 grants user-mode reads only to an event that asks for them in config1. With several core
 * types they are unsafe: a move to another type in mid-read would end in SIGILL. */
static uint64_t user_read_bits(const struct set_opening *o, const struct encoding *encoding)
{
    if (!encoding->pmu || !encoding->pmu->core || is_on_one_core_type(o, encoding))
        return 0;
    const struct pmu_field *field = pmu_field(encoding->pmu, "rdpmc");
    return field && field->word == 1 ? field->bits : 0;
}

static void keep_recipe(struct set_opening *o, const struct set_member *member, bool leads)
{
    struct counter_recipe recipe = {role_of(o, member, leads, true), member->planned.encoding.attr};
    recipe.attr.config1 |= user_read_bits(o, &member->planned.encoding);
    KEEP(o->set, recipes, recipe);
}

static void record_outcome(struct set_opening *o, const struct set_member *members, size_t count)
{
    bool leads = true;
    for (const struct set_member *member = members; member < members + count; member++) {
        const struct planned_event *planned = &member->planned;
        if (!member->opened || member->failed)
            continue;
        if (planned->event != PLAN_ADDED) {
            o->set->events[planned->event].open = true;
            o->set->events[planned->event].user_only |= member->changes & OPENED_USER_ONLY;
            o->core_types[planned->event] += is_on_one_core_type(o, &planned->encoding);
        }
        if (!encoding_is_cpu_wide(&planned->encoding))
            keep_recipe(o, member, leads);
        leads = false;
    }
}

static bool is_in_pass(const struct set_opening *o, const struct planned_event *event)
{
    unsigned pass = o->options->pass;
    return !pass || event->event == PLAN_ADDED || o->set->events[event->event].pass == pass;
}

static int open_group(struct set_opening *o, const struct planned_group *group)
{
    size_t room = group->count + BRACKET_EVENTS_MAX, count = 0, wanted = 0;
    struct planned_event *events = arena_allocate(&o->plan.arena, room * sizeof *events);
    struct set_member *members = arena_allocate(&o->plan.arena, room * sizeof *members);
    if (!events || !members)
        return fail_no_memory(o->error);
    for (size_t i = 0; i < group->count; i++)
        if (is_in_pass(o, &group->events[i])) {
            wanted += group->events[i].event != PLAN_ADDED;
            events[count++] = group->events[i];
        }
    if (!wanted)
        return 0;
    count = bracket_group(o->list, events, count);
    for (size_t i = 0; i < count; i++) {
        struct encoding *encoding = &events[i].encoding;
        prepare_for_counting(encoding);
        if (o->options->user_reads)
            encoding->attr.config1 |= user_read_bits(o, encoding);
        members[i].planned = events[i];
    }
    int result = encoding_is_cpu_wide(&members->planned.encoding)
                     ? open_on_own_cpus(o, members, count)
                     : open_at_every_site(o, members, count);
    record_outcome(o, members, count);
    return result;
}

static void stop_scaling(struct counter_role *role, size_t event)
{
    if (role->event == event && role->share == SHARE_CORE_TYPE)
        role->share = SHARE_UNSCALED;
}

/* Time on a core type without the event looks just like time spent waiting for a counter. */
static void count_on_some_core_types(struct counter_set *set, size_t event)
{
    for (size_t site = 0; site < set->site_count; site++)
        VEC_EACH(counter, &set->banks[site].counters)
            stop_scaling(&counter->role, event);
    VEC_EACH(recipe, &set->recipes)
        stop_scaling(&recipe->role, event);
    set->events[event].failure = NULL;
    NOTE(set, NOTE_CAVEAT, "some-core-types", set->events[event].name,
         "%s counts on only some of this CPU's core types, and is never scaled for a task.",
         set->events[event].name);
}

static void settle_events(struct set_opening *o)
{
    struct counter_set *set = o->set;
    bool user_only = false;
    for (size_t i = 0; i < set->event_count; i++) {
        struct counter_info *event = &set->events[i];
        if (o->core_types[i] && o->core_types[i] < core_types_of_machine(o->machine))
            count_on_some_core_types(set, i);
        event->open &= !event->failure; /* part of a sum would pass for the whole */
        user_only |= event->open && event->user_only;
        if (!event->open)
            KEEP(set, absent, i);
    }
    VEC_EACH(reason, &o->plan.reasons)
        NOTE(set, NOTE_DETAIL, "plan", arena_format(&set->arena, "%s", *reason), "%s", *reason);
    if (user_only) {
        struct tacho_error why;
        event_explain_user_only(o->machine, &why);
        NOTE(set, NOTE_SCOPE, "user-only", "", "Only user mode was counted: %s. %s", why.message,
             why.remedy);
    }
}

static int describe_events(struct set_opening *o)
{
    struct counter_set *set = o->set;
    size_t count = o->list->events.len, sites = o->options->site_count;
    unsigned *passes = arena_allocate(&o->plan.arena, count * sizeof *passes);
    o->core_types = arena_allocate(&o->plan.arena, count * sizeof *o->core_types);
    o->site_gone = arena_allocate(&o->plan.arena, sites * sizeof *o->site_gone);
    set->events = arena_allocate(&set->arena, count * sizeof *set->events);
    set->banks = arena_allocate(&set->arena, sites * sizeof *set->banks);
    if (o->plan.arena.exhausted || set->arena.exhausted)
        return -ENOMEM;
    set->event_count = count;
    set->site_count = sites;

    int pass_count = plan_passes(&o->plan, o->list, passes);
    if (pass_count < 0)
        return pass_count;
    set->passes = (unsigned)pass_count;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &o->list->events.at[i];
        set->events[i] = (struct counter_info){.name = arena_format(&set->arena, "%s", event->name),
                                               .unit = arena_format(&set->arena, "%s", event->unit),
                                               .scale = event->scale,
                                               .kind = event->kind,
                                               .tool = event->tool,
                                               .pass = passes[i]};
    }
    return set->arena.exhausted ? -ENOMEM : 0;
}

static bool every_site_has_gone(const struct set_opening *o)
{
    return !memchr(o->site_gone, false, o->options->site_count);
}

static int open_set(struct set_opening *o)
{
    int result = plan_make(&o->plan, o->list, o->machine, o->error);
    if (result < 0)
        return result;
    if (plan_fit(&o->plan, o->list, &o->oracle) < 0 || describe_events(o) < 0)
        return fail_no_memory(o->error);
    VEC_EACH(group, &o->plan.groups) {
        result = o->options->site_count ? open_group(o, group) : 0;
        if (result < 0)
            return result;
    }
    if (every_site_has_gone(o))
        return fail_with(o->error, -ESRCH, "what was to be counted has ended, or never existed");
    settle_events(o);
    if (o->options->user_reads)
        bank_map_pages(o->set->banks);
    return o->set->arena.exhausted ? fail_no_memory(o->error) : 0;
}

int counter_set_open(struct counter_set **out, const struct event_list *events,
                     struct machine *machine, const struct counter_set_options *options,
                     struct tacho_error *error)
{
    struct set_opening opening = {.oracle = {fits_on_this_machine},
                                  .set = calloc(1, sizeof *opening.set),
                                  .list = events,
                                  .machine = machine,
                                  .options = options,
                                  .error = error};
    int result = opening.set ? open_set(&opening) : fail_no_memory(error);
    plan_free(&opening.plan);
    VEC_FREE(&opening.failures);
    if (result < 0)
        counter_set_close(opening.set);
    *out = result < 0 ? NULL : opening.set;
    return result;
}

int counter_set_open_text(struct counter_set **out, const char *text,
                          const struct counter_set_options *options, struct tacho_error *error)
{
    struct machine *machine;
    int result = machine_open(&machine, NULL, error);
    if (result < 0)
        return result;
    struct event_list events = {0};
    result = events_parse(&events, text, machine, NULL, error);
    if (result >= 0)
        result = counter_set_open(out, &events, machine, options, error);
    event_list_free(&events);
    machine_close(machine);
    return result;
}
