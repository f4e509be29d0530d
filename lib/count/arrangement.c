#include "count/arrangement.h"

#include <string.h>

#include "count/bank.h"
#include "count/fit.h"
#include "count/trial.h"
#include "event/netburst.h"
#include "event/slots.h"

/* The totals bring one, and a thread's regions or functions another. */
enum { CLOCKS_BESIDE_TURNS = 2 };

struct arranger {
    struct fit_oracle oracle; /* first, so that it leads back here */
    struct arrangement *arrangement;
    struct plan *plan;
    const struct event_list *list;
    struct machine *machine;
    struct pmu *const *cores;
    size_t core_count;
};

bool arrangement_is_crowded(const struct arrangement *arrangement, struct machine *machine,
                            const struct pmu *pmu)
{
    size_t count = 0;
    struct pmu *const *cores = arrangement->crowded ? machine_core_pmus(machine, &count) : NULL;
    for (size_t i = 0; i < MIN(count, CORE_TYPES_MAX); i++)
        if (cores[i] == pmu)
            return arrangement->crowded >> i & 1;
    return false;
}

static bool fits_on_this_machine(const struct fit_oracle *oracle,
                                 const struct planned_event *events, size_t count)
{
    const struct arranger *a = (const struct arranger *)oracle;
    bool takes_turns = arrangement_is_crowded(a->arrangement, a->machine, events->encoding.pmu);
    return events_run_together(a->machine, a->list, events, count,
                               takes_turns ? CLOCKS_BESIDE_TURNS : 0);
}

static int make_plan(struct arranger *a, struct tacho_error *error)
{
    int result = plan_make(a->plan, a->list, a->machine, error);
    return result == 0 && plan_fit(a->plan, a->list, &a->oracle) < 0 ? fail_no_memory(error)
                                                                     : result;
}

/* The groups of one PMU as one, led by slots if they have it. Returns how many they were. */
static size_t join_groups(struct arranger *a, const struct pmu *pmu, struct planned_group *all)
{
    size_t room = 0, joined = 0;
    VEC_EACH(group, &a->plan->groups)
        room += group->count;
    *all = (struct planned_group){
        .events = arena_allocate(&a->plan->arena, room * sizeof *all->events), .written = true};
    VEC_EACH(group, &a->plan->groups) {
        if (!all->events || contested_pmu(a->list, group) != pmu)
            continue;
        size_t place = slots_role_of(&group->events->encoding) == ROLE_SLOTS ? 0 : all->count;
        memmove(&all->events[place + group->count], &all->events[place],
                (all->count - place) * sizeof *all->events);
        memcpy(&all->events[place], group->events, group->count * sizeof *all->events);
        all->count += group->count;
        joined++;
    }
    return joined;
}

static uint32_t find_crowded(struct arranger *a, unsigned clocks)
{
    uint32_t crowded = 0;
    for (size_t i = 0; i < MIN(a->core_count, CORE_TYPES_MAX); i++) {
        struct planned_group all;
        if ((join_groups(a, a->cores[i], &all) > 1 || clocks) &&
            !events_run_together(a->machine, a->list, all.events, all.count, clocks))
            crowded |= 1U << i;
    }
    return crowded;
}

/* A core type whose groups just fit does without a clock, as long as it is the only one. */
static void choose_clocks(struct arranger *a)
{
    uint32_t full = find_crowded(a, 1) & ~a->arrangement->crowded;
    bool only_one = !(full & (full - 1));
    a->arrangement->clocked = only_one ? ~full : UINT32_MAX;
    a->arrangement->crowded |= only_one ? 0 : full;
}

static bool is_on_some_core_types(const struct arranger *a, const struct event *event)
{
    size_t types = 0;
    for (size_t i = 0; event->kind == EVENT_HARDWARE && i < event->encoding_count; i++)
        types +=
            slots_role_of(&event->encodings[i]) == ROLE_METRIC ||
            event_opens_alone(a->machine, &(struct planned_event){.encoding = event->encodings[i]});
    return types && types < a->core_count;
}

static bool any_on_some_core_types(const struct arranger *a)
{
    VEC_EACH(event, &a->list->events)
        if (is_on_some_core_types(a, event))
            return true;
    return false;
}

/* The Pentium 4's groups take turns even if they need not, so those that need not become one. */
static void merge_groups(struct arranger *a, const struct pmu *pmu)
{
    struct planned_group all;
    if (join_groups(a, pmu, &all) < 2)
        return;
    for (size_t i = 1; i < all.count; i++) {
        struct perf_event_attr *member = &all.events[i].encoding.attr;
        all.events->encoding.attr.pinned |= member->pinned;
        member->pinned = member->exclusive = false;
    }
    size_t kept = 0;
    VEC_EACH(group, &a->plan->groups)
        if (contested_pmu(a->list, group) != pmu)
            a->plan->groups.at[kept++] = *group;
    a->plan->groups.at[kept++] = all;
    a->plan->groups.len = kept;
}

/* See netburst_driver.h for both faults. */
static void prepare_netburst(struct arranger *a, bool at_once)
{
    if (at_once)
        merge_groups(a, a->cores[0]);
    VEC_EACH(group, &a->plan->groups)
        if (contested_pmu(a->list, group) == a->cores[0])
            group_run_everywhere(a->machine, a->list, group);
}

int arrangement_make(struct arrangement *arrangement, const struct event_list *list,
                     struct machine *machine, struct arrangement_needs needs,
                     struct tacho_error *error)
{
    *arrangement = (struct arrangement){0};
    struct arranger a = {.oracle = {fits_on_this_machine},
                         .arrangement = arrangement,
                         .plan = &arrangement->plan,
                         .list = list,
                         .machine = machine};
    int result = make_plan(&a, error);
    bool on_the_core = false;
    VEC_EACH(event, &list->events)
        on_the_core |= event->kind == EVENT_HARDWARE;
    if (result < 0 || !on_the_core)
        return result;

    a.cores = machine_core_pmus(machine, &a.core_count);
    uint32_t crowded = find_crowded(&a, 0);
    arrangement->crowded = needs.in_passes ? 0 : crowded;
    if (a.core_count == 1 && pmu_is_netburst(a.cores[0])) {
        prepare_netburst(&a, !crowded);
    } else if (a.core_count > 1 && needs.roams && arrangement->crowded) {
        choose_clocks(&a);
        plan_free(a.plan);
        result = make_plan(&a, error);
    } else if (a.core_count > 1 && needs.roams && !crowded && any_on_some_core_types(&a)) {
        arrangement->clocked = find_crowded(&a, 1) ? 0 : UINT32_MAX;
    }
    return result == 0 && a.plan->arena.exhausted ? fail_no_memory(error) : result;
}
