#include "event/plan.h"

#include <string.h>

#include "event/modifiers.h"
#include "event/netburst.h"
#include "event/slots.h"

/* A group in the making. Each rule below is a pass over all of them. One that has lost its members
 * is left out of the plan. */
struct draft {
    VEC(struct planned_event) members;
    bool written;
    bool spilled; /* from a group that could not hold it */
};

struct planner {
    struct plan *plan;
    const struct event_list *list;
    struct machine *machine;
    VEC(struct draft *) drafts;
};

/* Running out of memory is remembered in the plan's arena, and checked at the end. */
static void check(struct planner *p, bool succeeded)
{
    p->plan->arena.exhausted |= !succeeded;
}

PRINTF(2, 3) static void reason(struct planner *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vformat(&p->plan->arena, format, args);
    va_end(args);
    check(p, text && VEC_TRY_PUSH(&p->plan->reasons, text));
}

static struct draft *insert_draft(struct planner *p, size_t place, bool written)
{
    struct draft *draft = arena_allocate(&p->plan->arena, sizeof *draft);
    if (!draft || !VEC_TRY_PUSH(&p->drafts, draft)) {
        check(p, false);
        return NULL;
    }
    memmove(&p->drafts.at[place + 1], &p->drafts.at[place],
            (p->drafts.len - 1 - place) * sizeof(struct draft *));
    p->drafts.at[place] = draft;
    draft->written = written;
    return draft;
}

static void insert_member(struct planner *p, struct draft *draft, size_t place,
                          struct planned_event member)
{
    if (!VEC_TRY_PUSH(&draft->members, member)) {
        check(p, false);
        return;
    }
    struct planned_event *at = &draft->members.at[place];
    memmove(at + 1, at, (draft->members.len - 1 - place) * sizeof *at);
    *at = member;
}

static void append_member(struct planner *p, struct draft *draft, struct planned_event member)
{
    if (draft) /* or else memory has run out */
        insert_member(p, draft, draft->members.len, member);
}

static struct planned_event remove_member(struct draft *draft, size_t place)
{
    struct planned_event *at = &draft->members.at[place], member = *at;
    memmove(at, at + 1, (--draft->members.len - place) * sizeof *at);
    return member;
}

static const char *name_of(const struct draft *draft, size_t place)
{
    return draft->members.at[place].encoding.name;
}

/* Rule: a group is on one PMU. */

/* The kernel counts these in software, so they fit in any task's group. */
static bool fits_any_group(const struct encoding *encoding)
{
    const struct pmu *pmu = encoding->pmu;
    if (!pmu)
        return encoding->attr.type == PERF_TYPE_SOFTWARE ||
               encoding->attr.type == PERF_TYPE_TRACEPOINT ||
               encoding->attr.type == PERF_TYPE_BREAKPOINT;
    static const char *const names[] = {"software", "tracepoint", "breakpoint",
                                        "kprobe",   "uprobe",     "msr"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(pmu->name, names[i]) == 0)
            return true;
    return false;
}

static bool is_of_a_core_type(struct planner *p, const struct encoding *encoding)
{
    return encoding->pmu && encoding->pmu->core && machine_is_hybrid(p->machine);
}

static const char SOFTWARE[] = "software";

/* The PMU whose group takes the software events. A group runs only where its PMU does, so under one
 * core type of several they would miss the time spent on the others. */
static const char *host_of_software(struct planner *p, const struct event *first,
                                    const struct event *end)
{
    const struct encoding *host = NULL;
    for (const struct event *event = first; event < end; event++)
        for (size_t i = 0; i < event->encoding_count; i++) {
            const struct encoding *encoding = &event->encodings[i];
            if (fits_any_group(encoding) || encoding_is_cpu_wide(encoding))
                continue;
            if (is_of_a_core_type(p, encoding))
                return SOFTWARE;
            if (!host || strverscmp(encoding->pmu_name, host->pmu_name) < 0)
                host = encoding;
        }
    return host ? host->pmu_name : SOFTWARE;
}

static const char *home_of(const struct encoding *encoding, const char *software_host)
{
    return fits_any_group(encoding) ? software_host : encoding->pmu_name;
}

/* The drafts from `first` on are kept in the order of their PMUs' names. */
static struct draft *draft_for(struct planner *p, size_t first, const char *home,
                               const char *software_host, bool written)
{
    size_t place = first;
    for (; place < p->drafts.len && p->drafts.at[place]->members.len; place++) {
        int order =
            strverscmp(home, home_of(&p->drafts.at[place]->members.at[0].encoding, software_host));
        if (order == 0)
            return p->drafts.at[place];
        if (order < 0)
            break;
    }
    return insert_draft(p, place, written);
}

static void explain_expansion(struct planner *p, const struct event *event)
{
    if (event->encoding_count < 2)
        return;
    if (event->kind == EVENT_HARDWARE)
        reason(p,
               "%s is opened once for each core type. The counts are added, never scaled "
               "across types.",
               event->text);
    else
        reason(p, "%s is opened on each of %zu PMUs, and the counts are added.", event->text,
               event->encoding_count);
}

static void split_by_pmu(struct planner *p, const struct event *first, const struct event *end)
{
    const char *software_host = host_of_software(p, first, end);
    size_t first_draft = p->drafts.len;
    for (const struct event *event = first; event < end; event++) {
        explain_expansion(p, event);
        for (size_t i = 0; i < event->encoding_count; i++) {
            const struct encoding *encoding = &event->encodings[i];
            struct draft *draft = draft_for(p, first_draft, home_of(encoding, software_host),
                                            software_host, event->group);
            append_member(p, draft,
                          (struct planned_event){
                              .encoding = *encoding,
                              .event = (size_t)(event - p->list->events.at),
                              .core_type = is_of_a_core_type(p, encoding),
                              .needs_leader = slots_role_of(encoding) == ROLE_METRIC,
                              .bond = event->bond,
                          });
        }
    }
    size_t made = p->drafts.len - first_draft;
    if (end - first > 1 && made > 1)
        reason(p, "The group of %s is split in %zu, since a group cannot span PMUs.", first->text,
               made);
}

static void draft_written_groups(struct planner *p)
{
    const struct event *events = p->list->events.at;
    for (size_t first = 0, end; first < p->list->events.len; first = end) {
        end = first + 1;
        while (end < p->list->events.len && events[first].group &&
               events[end].group == events[first].group)
            end++;
        split_by_pmu(p, &events[first], &events[end]);
    }
}

/* Rule: slots, and each metric event, fits once in a group. */

static bool same_counter(const struct encoding *a, const struct encoding *b)
{
    return a->pmu == b->pmu && (uint16_t)a->attr.config == (uint16_t)b->attr.config &&
           slots_role_of(b) != ROLE_NONE;
}

static bool holds_counter(const struct draft *draft, size_t count, const struct encoding *encoding)
{
    for (size_t i = 0; i < count; i++)
        if (same_counter(encoding, &draft->members.at[i].encoding))
            return true;
    return false;
}

/* Rule: metrics are shares of their leader's slots, so both must count in the same modes. */
static bool same_modes(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_guest == b->exclude_guest && a->exclude_host == b->exclude_host;
}

static bool holds_other_modes(const struct draft *draft, size_t count,
                              const struct encoding *encoding)
{
    for (size_t i = 0; i < count; i++) {
        const struct encoding *member = &draft->members.at[i].encoding;
        if (slots_role_of(member) != ROLE_NONE && !same_modes(&member->attr, &encoding->attr))
            return true;
    }
    return false;
}

/* Rule: on a Pentium 4, each event needs an ESCR and a counter to itself. */
static const char *netburst_obstacle(struct planner *p, const struct draft *draft, size_t place)
{
    if (!pmu_is_netburst(draft->members.at[place].encoding.pmu))
        return NULL;
    const struct perf_event_attr *attrs[NETBURST_COUNTERS + 1];
    size_t count = 0;
    for (size_t i = 0; i <= place && count < COUNT_OF(attrs); i++)
        if (pmu_is_netburst(draft->members.at[i].encoding.pmu))
            attrs[count++] = &draft->members.at[i].encoding.attr;
    return netburst_clash(attrs, count, machine_has_smt(p->machine), &p->plan->arena);
}

/* Why a member cannot stay with those before it, or NULL. */
static const char *obstacle(struct planner *p, const struct draft *draft, size_t place)
{
    const struct encoding *encoding = &draft->members.at[place].encoding;
    if (slots_role_of(encoding) != ROLE_NONE && holds_counter(draft, place, encoding))
        return "a group can hold that counter only once";
    if (slots_role_of(encoding) != ROLE_NONE && holds_other_modes(draft, place, encoding))
        return "slots and its metric events must count in the same modes";
    return netburst_obstacle(p, draft, place);
}

/* What does not fit goes to a new draft, which is checked in its turn. */
static void spill_clashes(struct planner *p)
{
    for (size_t i = 0; i < p->drafts.len; i++) {
        struct draft *draft = p->drafts.at[i], *spill = NULL;
        for (size_t place = 1; place < draft->members.len;) {
            const char *why = obstacle(p, draft, place);
            if (!why) {
                place++;
                continue;
            }
            if (!draft->spilled)
                reason(p, "%s leaves the group of %s: %s.", name_of(draft, place),
                       name_of(draft, 0), why);
            if (!spill && (spill = insert_draft(p, i + 1, true)))
                spill->spilled = true;
            append_member(p, spill, remove_member(draft, place));
        }
    }
}

/* Rule: a metric event is in a group that slots leads. */

static const struct planned_event *find_role(const struct draft *draft, enum slots_role role)
{
    VEC_EACH(member, &draft->members)
        if (slots_role_of(&member->encoding) == role)
            return member;
    return NULL;
}

/* How good a home the draft is for a loose metric event; 0 for none. */
static int welcome(const struct draft *draft, const struct encoding *metric)
{
    const struct planned_event *slots = find_role(draft, ROLE_SLOTS);
    const struct planned_event *peer = slots ?: find_role(draft, ROLE_METRIC);
    if (!peer || peer->encoding.pmu != metric->pmu ||
        !same_modes(&peer->encoding.attr, &metric->attr) ||
        holds_counter(draft, draft->members.len, metric))
        return 0;
    return 1 + 2 * (slots != NULL) + draft->written;
}

static void join(struct planner *p, struct draft *from, struct draft *to)
{
    struct planned_event member = remove_member(from, 0);
    size_t place = 0;
    while (place < to->members.len && to->members.at[place].event < member.event)
        place++;
    insert_member(p, to, place, member);
}

static void gather_loose_metrics(struct planner *p)
{
    for (size_t i = 0; i < p->drafts.len; i++) {
        struct draft *loose = p->drafts.at[i];
        if (loose->written || loose->members.len != 1 || !loose->members.at[0].needs_leader)
            continue;
        size_t best = i;
        int best_welcome = 0;
        for (size_t j = 0; j < p->drafts.len; j++) {
            int offered = welcome(p->drafts.at[j], &loose->members.at[0].encoding);
            if (offered > best_welcome)
                best = j, best_welcome = offered;
        }
        struct draft *home = p->drafts.at[best];
        if (home == loose)
            continue;
        reason(p, "%s joins %s: top-down metric events count only in a group that slots leads.",
               name_of(loose, 0), name_of(home, 0));
        join(p, loose, home);
        /* Loose events gather where the first of them stood. */
        if (!home->written && best > i) {
            p->drafts.at[i] = home;
            p->drafts.at[best] = loose;
        }
    }
}

static struct planned_event slots_for(struct planner *p, const struct planned_event *metric)
{
    struct planned_event slots = {.encoding = metric->encoding,
                                  .event = PLAN_ADDED,
                                  .core_type = metric->core_type,
                                  .bond = metric->bond};
    struct encoding *encoding = &slots.encoding;
    encoding->source = "sysfs";
    encoding->attr.config = SLOTS_CONFIG;
    encoding->attr.sample_period = encoding->attr.freq = 0;
    encoding->flags &= ~(unsigned)EVENT_SET_PERIOD;
    struct modifier_text modifiers = modifiers_of(encoding);
    if (slots.core_type)
        encoding->name =
            arena_format(&p->plan->arena, "%s/slots/%s", encoding->pmu_name, modifiers.text);
    else
        encoding->name = arena_format(&p->plan->arena, "slots%s%s", modifiers.text[0] ? ":" : "",
                                      modifiers.text);
    return slots;
}

static void put_slots_first(struct planner *p, struct draft *draft)
{
    const struct planned_event *slots = find_role(draft, ROLE_SLOTS),
                               *metric = find_role(draft, ROLE_METRIC);
    if (slots && slots != draft->members.at) {
        reason(p,
               "%s moves to the front: it is the slots counter, "
               "which must lead top-down metric events.",
               slots->encoding.name);
        insert_member(p, draft, 0, remove_member(draft, (size_t)(slots - draft->members.at)));
    } else if (metric && !slots) {
        reason(p, "slots is added to lead %s, which the kernel refuses without it.",
               metric->encoding.name);
        insert_member(p, draft, 0, slots_for(p, metric));
    }
}

/* Rule: only a leader may be pinned or exclusive, and it then speaks for its group. */
static void pin_by_leader(struct planner *p, struct draft *draft)
{
    VEC_EACH(event, &draft->members) {
        struct perf_event_attr *leader = &draft->members.at[0].encoding.attr;
        struct perf_event_attr *member = &event->encoding.attr;
        if (member == leader)
            continue;
        if (member->pinned > leader->pinned || member->exclusive > leader->exclusive)
            reason(p, "%s takes :D or :e over from %s: only a leader may have them.",
                   name_of(draft, 0), event->encoding.name);
        leader->pinned |= member->pinned;
        leader->exclusive |= member->exclusive;
        member->pinned = member->exclusive = 0;
    }
}

static int check_event(const struct event *event, struct tacho_error *error)
{
    for (size_t i = 0; i < event->encoding_count; i++)
        if (slots_role_of(&event->encodings[i]) != ROLE_NONE &&
            slots_is_filtered(&event->encodings[i]))
            return fail_with(error, -EINVAL,
                             "%.200s is slots or one of its metric events, which take no cmask, "
                             "inv, edge or other filter",
                             event->text);
    return 0;
}

static void publish(struct planner *p, const struct draft *draft)
{
    struct planned_group group = {
        .events = arena_copy(&p->plan->arena, draft->members.at,
                             draft->members.len * sizeof *group.events),
        .count = draft->members.len,
        .written = draft->written || draft->members.len > 1,
    };
    check(p, !group.count || VEC_TRY_PUSH(&p->plan->groups, group));
}

int plan_make(struct plan *plan, const struct event_list *list, struct machine *machine,
              struct tacho_error *error)
{
    *plan = (struct plan){0};
    VEC_EACH(event, &list->events) {
        int code = check_event(event, error);
        if (code < 0)
            return code;
    }
    struct planner planner = {.plan = plan, .list = list, .machine = machine};
    draft_written_groups(&planner);
    spill_clashes(&planner);
    gather_loose_metrics(&planner);
    VEC_EACH(draft, &planner.drafts) {
        put_slots_first(&planner, *draft);
        pin_by_leader(&planner, *draft);
        publish(&planner, *draft);
        VEC_FREE(&(*draft)->members);
    }
    VEC_FREE(&planner.drafts);
    if (!plan->arena.exhausted && !machine_arena(machine)->exhausted)
        return 0;
    plan_free(plan);
    return fail_no_memory(error);
}

void plan_free(struct plan *plan)
{
    VEC_FREE(&plan->groups);
    VEC_FREE(&plan->reasons);
    arena_free(&plan->arena);
}
