#include "count/fit.h"

#include <string.h>

#include "count/trial.h"

/* Fills groups one after another. The events of all of them lie in one array: those from `start` to
 * `end` are the group being filled, and newcomers are tried just behind them. */
struct packer {
    const struct fit_oracle *oracle;
    struct plan *plan;
    struct planned_event *events;
    size_t start, end;
    bool written, parted_bond, exhausted;
};

static bool fits(const struct packer *packer, size_t from, size_t to)
{
    return packer->oracle->fits(packer->oracle, &packer->events[from], to - from);
}

static void finish_group(struct packer *packer)
{
    struct planned_group group = {.events = &packer->events[packer->start],
                                  .count = packer->end - packer->start,
                                  .written = packer->written};
    if (group.count && !VEC_TRY_PUSH(&packer->plan->groups, group))
        packer->exhausted = true;
    packer->start = packer->end;
}

/* Takes in the next `count` events, in a new group if need be. */
static void take_together(struct packer *packer, size_t count)
{
    if (packer->end > packer->start && !fits(packer, packer->start, packer->end + count))
        finish_group(packer);
    packer->end += count;
}

/* Likewise, but parts them if no group can hold them all. The first `tied` cannot be parted. */
static void take_bonded(struct packer *packer, size_t count, size_t tied)
{
    if (count == MAX(tied, 1) || fits(packer, packer->end, packer->end + count)) {
        take_together(packer, count);
        return;
    }
    packer->parted_bond = true;
    if (tied)
        take_together(packer, tied);
    for (size_t i = tied; i < count; i++)
        take_together(packer, 1);
}

static void move_up(struct planned_event *events, size_t from, size_t to)
{
    struct planned_event moved = events[from];
    memmove(&events[to + 1], &events[to], (from - to) * sizeof *events);
    events[to] = moved;
}

/* Brings the events that need the leader up behind it. Returns their number with it, or 0. */
static size_t gather_tied(struct planned_event *events, size_t count)
{
    size_t tied = 1;
    for (size_t i = 1; i < count; i++)
        if (events[i].needs_leader)
            move_up(events, i, tied++);
    return tied > 1 ? tied : 0;
}

/* Brings up the events that share a bond with one of the first `gathered`. Returns the total. */
static size_t gather_bonded(struct planned_event *events, size_t count, size_t gathered)
{
    size_t first = gathered;
    for (size_t i = 0; i < first; i++)
        for (size_t other = gathered; events[i].bond && other < count; other++)
            if (events[other].bond == events[i].bond)
                move_up(events, other, gathered++);
    return gathered;
}

static void pack(struct packer *packer, size_t count)
{
    if (fits(packer, 0, count))
        packer->end = count;
    while (packer->end < count) {
        struct planned_event *rest = &packer->events[packer->end];
        size_t tied = packer->end ? 0 : gather_tied(rest, count);
        take_bonded(packer, gather_bonded(rest, count - packer->end, MAX(tied, 1)), tied);
    }
    finish_group(packer);
}

static bool is_loose(const struct planned_group *group)
{
    const struct perf_event_attr *attr = &group->events->encoding.attr;
    return group->count == 1 && !group->written && !attr->pinned && !attr->exclusive;
}

/* A software event stays out of hardware groups, where it would have to take turns. */
static bool are_alike(const struct event_list *list, const struct planned_event *a,
                      const struct planned_event *b)
{
    bool hardware = takes_a_counter(list, a);
    return hardware == takes_a_counter(list, b) &&
           (!hardware || a->encoding.pmu == b->encoding.pmu);
}

/* Turns a loose event and the later ones like it into one group, and empties those. */
static bool gather_loose(struct arena *arena, const struct event_list *list,
                         struct planned_group *first, struct planned_group *end)
{
    size_t count = 0;
    for (const struct planned_group *group = first; group < end; group++)
        count += is_loose(group) && are_alike(list, first->events, group->events);
    struct planned_group all = {.events = arena_allocate(arena, count * sizeof *all.events)};
    if (!all.events)
        return false;
    for (struct planned_group *group = first; group < end; group++)
        if (is_loose(group) && are_alike(list, first->events, group->events)) {
            all.events[all.count++] = *group->events;
            group->count = 0;
        }
    *first = all;
    return true;
}

static bool explain_split(struct plan *plan, const char *leader, size_t events, size_t parts,
                          bool parted_bond)
{
    const char *reason = arena_format(
        &plan->arena,
        "The group of %zu events led by %s cannot count all at once here, "
        "so it was split into %zu groups%s.",
        events, leader, parts, parted_bond ? ", which parts the events of a metric" : "");
    return reason && VEC_TRY_PUSH(&plan->reasons, reason);
}

static bool fit_group(struct plan *plan, const struct planned_group *group,
                      const struct fit_oracle *oracle)
{
    struct packer packer = {
        .oracle = oracle, .plan = plan, .events = group->events, .written = group->written};
    size_t groups_before = plan->groups.len;
    pack(&packer, group->count);
    size_t parts = plan->groups.len - groups_before;
    if (packer.exhausted)
        return false;
    if (parts == 1 || !(group->written || packer.parted_bond))
        return true;
    return explain_split(plan, group->events->encoding.name, group->count, parts,
                         packer.parted_bond);
}

int plan_fit(struct plan *plan, const struct event_list *list, const struct fit_oracle *oracle)
{
    __auto_type planned = plan->groups;
    plan->groups = (__typeof__(planned)){0};
    bool room = true;
    VEC_EACH(group, &planned) {
        if (room && is_loose(group))
            room = gather_loose(&plan->arena, list, group, planned.at + planned.len);
        if (room && group->count)
            room = fit_group(plan, group, oracle);
    }
    VEC_FREE(&planned);
    return room ? 0 : -ENOMEM;
}

const struct pmu *contested_pmu(const struct event_list *list, const struct planned_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (takes_a_counter(list, &group->events[i]))
            return group->events[i].encoding.pmu;
    return NULL;
}

/* A group's hold on its PMU during one pass. */
struct claim {
    const struct pmu *pmu;
    const struct planned_group *group;
    unsigned pass;
};

struct claims {
    VEC(struct claim) list;
};

static bool add_claims(struct claims *claims, const struct plan *plan,
                       const struct event_list *list, size_t event)
{
    VEC_EACH(group, &plan->groups)
        for (size_t i = 0; i < group->count; i++) {
            const struct pmu *pmu =
                group->events[i].event == event ? contested_pmu(list, group) : NULL;
            if (pmu && !VEC_TRY_PUSH(&claims->list, (struct claim){.pmu = pmu, .group = group}))
                return false;
        }
    return true;
}

/* Whether the claims from `first_new` on can be granted in this pass. */
static bool pass_has_room(const struct claims *claims, size_t first_new, unsigned pass)
{
    for (size_t old = 0; old < first_new; old++) {
        const struct claim *held = &claims->list.at[old];
        for (size_t i = first_new; held->pass == pass && i < claims->list.len; i++)
            if (claims->list.at[i].pmu == held->pmu && claims->list.at[i].group != held->group)
                return false;
    }
    return true;
}

/* Event by event, since one that spans core types needs a group of each in the same pass. */
int plan_passes(const struct plan *plan, const struct event_list *list, unsigned *passes)
{
    struct claims claims = {0};
    int count = 1;
    for (size_t event = 0; event < list->events.len; event++) {
        size_t first_new = claims.list.len;
        if (!add_claims(&claims, plan, list, event)) {
            count = -ENOMEM;
            break;
        }
        unsigned pass = 1;
        while (!pass_has_room(&claims, first_new, pass))
            pass++;
        for (size_t i = first_new; i < claims.list.len; i++)
            claims.list.at[i].pass = pass;
        passes[event] = pass;
        count = MAX(count, (int)pass);
    }
    VEC_FREE(&claims.list);
    return count;
}
