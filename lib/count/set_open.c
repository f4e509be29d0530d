#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "count/arrangement.h"
#include "count/bracket.h"
#include "count/fit.h"
#include "count/set_private.h"
#include "count/trial.h"
#include "event/netburst.h"
#include "event/netburst_driver.h"
#include "event/open.h"
#include "event/parse.h"

enum { OPENINGS_MAX = 16 };

/* What became of one planned event, over all sites. */
struct set_member {
    struct planned_event planned;
    unsigned changes; /* OPENED_USER_ONLY... */
    bool takes_turns; /* with every other group, whether or not both would fit */
    bool opened, failed, is_clock;
};

struct set_opening {
    struct counter_set *set;
    const struct event_list *list;
    struct machine *machine;
    const struct counter_set_options *options;
    struct tacho_error *error;
    struct arrangement arrangement;
    bool *site_gone;
    uint32_t *core_types; /* for each event, a bit for each type of a hybrid CPU that opened it */
    VEC(const struct tacho_error *) failures;
};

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

/* From 1 on a hybrid CPU. 0 on any other, and for an event that is not the core's. */
static uint8_t core_type_of(const struct set_opening *o, const struct encoding *encoding)
{
    if (!encoding->pmu || !encoding->pmu->core)
        return 0;
    size_t count;
    struct pmu *const *cores = machine_core_pmus(o->machine, &count);
    for (size_t i = 0; count > 1 && i < MIN(count, CORE_TYPES_MAX); i++)
        if (cores[i] == encoding->pmu)
            return (uint8_t)(i + 1);
    return 0;
}

/* `roams`: the site is a task, which may run on any CPU. */
static struct counter_role role_of(const struct set_opening *o, const struct set_member *member,
                                   bool leads, bool roams)
{
    const struct planned_event *planned = &member->planned;
    struct counter_role role = {.event = NOT_IN_SET,
                                .share = member->is_clock ? SHARE_CLOCK : SHARE_WHOLE,
                                .leads = leads,
                                .core_type = core_type_of(o, &planned->encoding)};
    if (planned->event == PLAN_ADDED)
        return role;
    const struct event *event = &o->list->events.at[planned->event];
    role.event = (uint32_t)planned->event;
    role.flags = member->changes & OPENED_USER_ONLY ? TACHO_READING_USER_ONLY : 0;
    role.flags |= encoding_is_cpu_wide(&planned->encoding) ? TACHO_READING_SHARED : 0;
    /* A thread that moved in mid-read would fault on a counter that its new core type lacks. */
    role.in_hardware = event->kind == EVENT_HARDWARE && !planned->needs_leader && !role.core_type;
    if (o->options->one_cpu && !encoding_is_cpu_wide(&planned->encoding))
        role.share = SHARE_SOME_TYPES;
    else if (roams && role.core_type)
        role.share = SHARE_CORE_TYPE;
    else if (event->encoding_count > 1 || encoding_is_cpu_wide(&planned->encoding))
        role.share = SHARE_BOX;
    else if (pmu_is_netburst(planned->encoding.pmu))
        role.share = SHARE_IF_SOUND;
    return role;
}

static int open_member(struct set_opening *o, struct set_member *member,
                       const struct event_site *site, int leader, struct tacho_error *failure)
{
    struct planned_event *planned = &member->planned;
    if (leader < 0 && member->takes_turns)
        planned->encoding.attr.exclusive = true;
    int fd = event_open(o->machine, &planned->encoding, site, leader, &member->changes, failure);
    if (fd >= 0 && member->changes & OPENED_USER_ONLY &&
        netburst_ignores_modes(&planned->encoding)) {
        member->changes &= ~(unsigned)OPENED_USER_ONLY;
        NOTE(o->set, NOTE_SCOPE, "every-mode", "",
             "Cycles include the kernel all the same: the NMI watchdog holds the only counter "
             "that tells their modes apart.");
    }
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
        struct counter_role role = role_of(o, member, leader < 0, site->cpu < 0);
        if (!bank_add(&o->set->banks[bank], fd, role))
            return fail_no_memory(o->error);
        if (encoding_is_cpu_wide(encoding))
            KEEP(o->set, package_recipes, {role, encoding->attr, .cpu = site->cpu});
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

static bool share_a_package(const struct machine *machine, int one, int other)
{
    char packages[2][16] = {"", ""};
    for (int i = 0; i < 2; i++)
        machine_read(machine, packages[i], sizeof *packages,
                     "devices/system/cpu/cpu%d/topology/physical_package_id", i ? other : one);
    return text_equal(packages[0], packages[1]);
}

static int open_on_own_cpus(struct set_opening *o, struct set_member *members, size_t count)
{
    const struct cpus *own = encoding_cpus(&members->planned.encoding);
    CPUS_EACH(cpu, own ? own : machine_online_cpus(o->machine)) {
        if (o->options->one_package && !share_a_package(o->machine, cpu, o->options->sites->cpu))
            continue;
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
    for (size_t i = 0; result == 0 && i < o->options->site_count; i++) {
        const struct event_site *site = &o->options->sites[i];
        if (o->site_gone[i])
            continue;
        int apart = count > 1 && event_site_may_fork(site) ? event_site_set_apart(site->tid) : -1;
        result = open_group_at(o, members, count, site, i);
        close_fd(&apart);
    }
    return result;
}

/* arm64 grants user-mode reads only to an event that asks for them in config1. */
static uint64_t user_read_bits(const struct set_opening *o, const struct encoding *encoding)
{
    if (!encoding->pmu || !encoding->pmu->core || core_type_of(o, encoding))
        return 0;
    const struct pmu_field *field = pmu_field(encoding->pmu, "rdpmc");
    return field && field->word == 1 ? field->bits : 0;
}

static void keep_recipe(struct set_opening *o, const struct set_member *member, bool leads)
{
    const struct encoding *encoding = &member->planned.encoding;
    struct counter_recipe recipe = {
        role_of(o, member, leads, true), encoding->attr,
        .may_be_pinned = encoding->pmu && encoding->pmu->core &&
                         !arrangement_is_crowded(&o->arrangement, o->machine, encoding->pmu)};
    recipe.attr.config1 |= user_read_bits(o, encoding);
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
            o->set->events[planned->event].shared = encoding_is_cpu_wide(&planned->encoding);
            o->set->events[planned->event].user_only |= member->changes & OPENED_USER_ONLY;
            o->core_types[planned->event] |= 1U << core_type_of(o, &planned->encoding) >> 1;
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
    struct planned_event *events =
        arena_allocate(&o->arrangement.plan.arena, room * sizeof *events);
    struct set_member *members = arena_allocate(&o->arrangement.plan.arena, room * sizeof *members);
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
    bool takes_turns = false; /* see netburst_groups_clash() */
    for (size_t i = 0; i < count; i++)
        takes_turns |= pmu_is_netburst(events[i].encoding.pmu);
    for (size_t i = 0; i < count; i++) {
        struct encoding *encoding = &events[i].encoding;
        prepare_for_counting(encoding);
        if (events[i].event < o->options->period_count && o->options->periods[events[i].event])
            encoding->attr.sample_period = o->options->periods[events[i].event];
        if (o->options->user_reads)
            encoding->attr.config1 |= user_read_bits(o, encoding);
        members[i] = (struct set_member){.planned = events[i], .takes_turns = takes_turns};
    }
    int result = encoding_is_cpu_wide(&members->planned.encoding)
                     ? open_on_own_cpus(o, members, count)
                     : open_at_every_site(o, members, count);
    record_outcome(o, members, count);
    return result;
}

static int open_clocks(struct set_opening *o)
{
    size_t count;
    struct pmu *const *cores = machine_core_pmus(o->machine, &count);
    int result = 0;
    for (size_t i = 0; i < MIN(count, CORE_TYPES_MAX) && result == 0; i++) {
        if (!(o->arrangement.clocked >> i & 1))
            continue;
        struct set_member clock = {.planned = core_type_clock(cores[i]), .is_clock = true};
        prepare_for_counting(&clock.planned.encoding);
        result = open_at_every_site(o, &clock, 1);
        record_outcome(o, &clock, 1);
    }
    return result;
}

static void confine(struct counter_role *role, size_t event)
{
    if (role->event != event)
        return;
    role->flags |= TACHO_READING_SOME_CORE_TYPES;
    if (role->share == SHARE_CORE_TYPE)
        role->share = SHARE_SOME_TYPES;
}

/* "cpu_atom (CPUs 8-15)", or NULL if these are all the core types that the sites can be on. */
static const char *name_core_types(struct set_opening *o, uint32_t types)
{
    size_t count;
    struct pmu *const *cores = machine_core_pmus(o->machine, &count);
    const char *names = NULL;
    bool all = true;
    for (size_t i = 0; i < MIN(count, CORE_TYPES_MAX); i++) {
        bool has_event = types >> i & 1;
        for (size_t site = 0; !has_event && site < o->options->site_count; site++) {
            int cpu = o->options->sites[site].cpu;
            all &= cpu >= 0 && cores[i]->cpus && !cpus_has(cores[i]->cpus, cpu);
        }
        char cpus[128];
        cpus_format(cores[i]->cpus ?: machine_online_cpus(o->machine), cpus, sizeof cpus);
        if (has_event)
            names = arena_format(&o->set->arena, "%s%s%s (CPUs %s)", names ?: "",
                                 names ? " and " : "", cores[i]->name, cpus);
    }
    return all ? NULL : names;
}

static void settle_core_types(struct set_opening *o, size_t event)
{
    struct counter_set *set = o->set;
    struct counter_info *info = &set->events[event];
    if (!(info->core_types = name_core_types(o, o->core_types[event])))
        return;
    for (size_t site = 0; site < set->site_count; site++)
        VEC_EACH(counter, &set->banks[site].counters)
            confine(&counter->role, event);
    VEC_EACH(recipe, &set->recipes)
        confine(&recipe->role, event);
    info->failure = NULL;
    bool as_written = strchr(o->list->events.at[event].text, '/');
    NOTE(set, as_written ? NOTE_DETAIL : NOTE_CAVEAT, "some-core-types", info->name,
         "%s counts only on %s, and so do its ratios.", info->name, info->core_types);
}

static void settle_events(struct set_opening *o)
{
    struct counter_set *set = o->set;
    bool user_only = false;
    for (size_t i = 0; i < set->event_count; i++) {
        struct counter_info *event = &set->events[i];
        if (o->core_types[i])
            settle_core_types(o, i);
        event->open &= !event->failure; /* part of a sum would pass for the whole */
        user_only |= event->open && event->user_only;
        if (!event->open)
            KEEP(set, absent, i);
    }
    VEC_EACH(reason, &o->arrangement.plan.reasons)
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
    unsigned *passes = arena_allocate(&o->arrangement.plan.arena, count * sizeof *passes);
    o->core_types = arena_allocate(&o->arrangement.plan.arena, count * sizeof *o->core_types);
    o->site_gone = arena_allocate(&o->arrangement.plan.arena, sites * sizeof *o->site_gone);
    set->events = arena_allocate(&set->arena, count * sizeof *set->events);
    set->banks = arena_allocate(&set->arena, sites * sizeof *set->banks);
    if (o->arrangement.plan.arena.exhausted || set->arena.exhausted)
        return -ENOMEM;
    set->event_count = count;
    set->site_count = sites;

    int pass_count = plan_passes(&o->arrangement.plan, o->list, passes);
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
        if (event->encoding_count && event->encodings->filter)
            set->events[i].filter = arena_format(&set->arena, "%s", event->encodings->filter);
    }
    return set->arena.exhausted ? -ENOMEM : 0;
}

static bool every_site_has_gone(const struct set_opening *o)
{
    return !memchr(o->site_gone, false, o->options->site_count);
}

static int open_set(struct set_opening *o)
{
    const struct counter_set_options *options = o->options;
    struct arrangement_needs needs = {.roams = options->site_count && options->sites->cpu < 0,
                                      .in_passes = options->pass};
    int result = arrangement_make(&o->arrangement, o->list, o->machine, needs, o->error);
    if (result < 0)
        return result;
    if (describe_events(o) < 0)
        return fail_no_memory(o->error);
    o->set->fits_at_once = !o->arrangement.crowded;
    if (o->arrangement.clocked && (result = open_clocks(o)) < 0)
        return result;
    VEC_EACH(group, &o->arrangement.plan.groups) {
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

static int open_once(struct counter_set **out, const struct event_list *events,
                     struct machine *machine, const struct counter_set_options *options,
                     struct tacho_error *error)
{
    struct set_opening opening = {.set = calloc(1, sizeof *opening.set),
                                  .list = events,
                                  .machine = machine,
                                  .options = options,
                                  .error = error};
    int result = opening.set ? open_set(&opening) : fail_no_memory(error);
    plan_free(&opening.arrangement.plan);
    VEC_FREE(&opening.failures);
    if (result < 0)
        counter_set_close(opening.set);
    *out = result < 0 ? NULL : opening.set;
    return result;
}

static bool is_partly_inherited(const struct counter_set *set, const struct event_site *sites)
{
    for (size_t i = 0; i < set->site_count; i++)
        if (event_site_may_fork(&sites[i]) && bank_has_partial_copy(&set->banks[i]))
            return true;
    return false;
}

/* The last try stands: a program that starts threads so often also ends them soon. */
int counter_set_open(struct counter_set **out, const struct event_list *events,
                     struct machine *machine, const struct counter_set_options *options,
                     struct tacho_error *error)
{
    for (int tries = 1;; tries++) {
        int result = open_once(out, events, machine, options, error);
        if (result < 0 || tries == OPENINGS_MAX || !is_partly_inherited(*out, options->sites))
            return result;
        counter_set_close(*out);
    }
}

int counter_set_open_text(struct counter_set **out, const char *text,
                          const struct counter_set_options *options, struct tacho_error *error)
{
    struct machine *machine;
    int result = machine_borrow(&machine, error);
    if (result < 0)
        return result;
    struct event_list events = {0};
    result = events_parse(&events, text, machine, NULL, error);
    if (result >= 0)
        result = counter_set_open(out, &events, machine, options, error);
    event_list_free(&events);
    machine_give_back(machine, result);
    return result;
}
